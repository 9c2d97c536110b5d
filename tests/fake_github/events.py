"""Webhooks, each as its name and payload."""

from tests.fake_github.state import Pull


class Events:
    def __init__(self, show):
        self._show = show

    def of_installation(self, name, installation, action, sender="maintainer", **more):
        about = {"installation": {"id": installation.id}, "sender": self._show.user(sender)}
        return name, ({"action": action} if action else {}) | about | more

    def of_repository(self, name, repository, action, **more):
        shown = self._show.repository(repository)
        return self.of_installation(name, repository.installation, action, repository=shown, **more)

    def of_subject(self, subject, action="opened", **more):
        """A pull request or an issue."""
        name, key, show = ("issues", "issue", self._show.issue)
        if isinstance(subject, Pull):
            name, key, show = ("pull_request", "pull_request", self._show.pull)
        more |= {key: show(subject), "sender": subject.author}
        return self.of_repository(name, subject.repository, action, **more)

    def of_comment(self, subject, comment):
        show = self._show
        name, about = "issue_comment", {"issue": show.issue(subject)}
        if "path" in comment:
            name, about = "pull_request_review_comment", {"pull_request": show.pull(subject)}
        about |= {"comment": show.comment(comment), "sender": comment["author"]}
        return self.of_repository(name, subject.repository, "created", **about)

    def of_push(self, repository, branch="main"):
        return self.of_repository("push", repository, None, ref=f"refs/heads/{branch}")

    def of_head(self, name, repository, action, head):
        """A check run, a check suite or a merge group. As for a fork, it names no pull request."""
        about = {name: {"head_sha": head, "pull_requests": []}}
        return self.of_repository(name, repository, action, **about)
