"""The fake's state as GitHub's JSON, with every field that its API description requires."""

import zlib

from tests.fake_github.state import APP_ID, APP_SLUG, Pull

_TIME = "2024-05-01T12:00:00Z"
_TIMES = {"created_at": _TIME, "updated_at": _TIME}


class Documents:
    def __init__(self, web):
        self.web, self.api = web, f"{web}/api/v3"

    def _thing(self, identity, path, links=""):
        url = f"{self.api}/{path}"
        return {
            "id": identity,
            "node_id": f"node{identity}",
            "url": url,
            "html_url": f"{self.web}/{path.removeprefix('repos/')}",
            **{f"{name}_url": f"{url}/{name}" for name in links.split()},
        }

    def _links(self, names):
        return {"_links": {name: {"href": f"{self.api}/{name}"} for name in names.split()}}

    def user(self, login):
        links = """avatar events followers following gists organizations received_events repos
            starred subscriptions"""
        return {
            **self._thing(zlib.crc32(login.encode()), f"users/{login.split('[')[0]}", links),
            "login": login,
            "type": "Bot" if login.endswith("[bot]") else "User",
            "gravatar_id": "",
            "site_admin": False,
        }

    def app(self):
        return {
            **self._thing(APP_ID, f"apps/{APP_SLUG}", "external"),
            **_TIMES,
            "slug": APP_SLUG,
            "name": "Riskline",
            "owner": self.user("operator"),
            "description": None,
            "permissions": {},
            "events": ["issues", "pull_request"],
        }

    def repository(self, repository):
        links = """archive assignees blobs branches collaborators comments commits compare contents
            contributors deployments downloads events forks git_commits git_refs git_tags hooks
            issue_comment issue_events issues keys labels languages merges milestones notifications
            pulls releases stargazers statuses subscribers subscription tags teams trees git ssh
            svn"""
        counts = """forks forks_count open_issues open_issues_count size stargazers_count watchers
            watchers_count network_count subscribers_count"""
        off = "fork has_projects has_wiki has_pages has_discussions has_downloads disabled"
        empty = "description homepage language license mirror_url"
        owner, name = repository.full_name.split("/")
        return {
            **self._thing(repository.id, f"repos/{repository.full_name}", links),
            **_TIMES,
            **dict.fromkeys(counts.split(), 0),
            **dict.fromkeys(off.split(), False),
            **dict.fromkeys(empty.split()),
            "name": name,
            "full_name": repository.full_name,
            "owner": self.user(owner),
            "clone_url": f"{self.web}/{repository.full_name}.git",
            "default_branch": repository.default_branch,
            "archived": repository.archived,
            "private": True,
            "has_issues": True,
            "pushed_at": _TIME,
        }

    def label(self, name):
        empty = dict.fromkeys(["description", "archived_at", "archived_by"])
        return {
            **self._thing(1, "labels/1"),
            **empty,
            "name": name,
            "color": "ededed",
            "default": False,
        }

    def issue(self, issue):
        root = f"repos/{issue.repository.full_name}"
        document = {
            **self._thing(issue.id, f"{root}/issues/{issue.number}", "comments events labels"),
            **_TIMES,
            **dict.fromkeys(["assignee", "closed_at", "milestone"]),
            **{key: getattr(issue, key) for key in ("number", "state", "locked", "title", "body")},
            "repository_url": f"{self.api}/{root}",
            "user": self.user(issue.author),
            "labels": [self.label(name) for name in issue.labels],
            "comments": len(issue.comments),
            "author_association": "NONE",
        }
        if isinstance(issue, Pull):
            links = ("url", "html_url", "diff_url", "patch_url")
            document["pull_request"] = dict.fromkeys(links, document["url"])
        return document

    def pull(self, pull):
        repository = pull.repository
        links = "comments commits diff issue patch review_comment review_comments statuses"

        def side(ref, sha):
            shown = self.repository(repository)
            return {"label": ref, "ref": ref, "sha": sha, "repo": shown, "user": shown["owner"]}

        counts = "additions changed_files commits deletions review_comments"
        return {
            **{key: value for key, value in self.issue(pull).items() if key != "pull_request"},
            **self._thing(pull.id, f"repos/{repository.full_name}/pulls/{pull.number}", links),
            **self._links(f"{links} html self"),
            **dict.fromkeys(
                ["merge_commit_sha", "merged_at", "merged_by", "mergeable", "auto_merge"]
            ),
            **dict.fromkeys(counts.split(), 1),
            # The branch's tip, which is not the merge base.
            "base": side(pull.base, repository.git("rev-parse", pull.base)),
            "head": side("topic", pull.head),
            "draft": pull.draft,
            "merged": False,
            "mergeable_state": "unknown",
            "maintainer_can_modify": False,
        }

    def changed_file(self, file):
        lines = file.get("patch", "").split("\n")
        added, removed = (sum(line.startswith(sign) for line in lines) for sign in "+-")
        return {
            **file,
            **dict.fromkeys(["blob_url", "contents_url", "raw_url"], self.web),
            "sha": None,
            "additions": added,
            "deletions": removed,
            "changes": added + removed,
        }

    def _said(self, said, links):
        return {
            **self._thing(said["id"], f"said/{said['id']}", links),
            **_TIMES,
            "user": self.user(said["author"]),
            "body": said["body"],
            "author_association": "NONE",
        }

    def comment(self, comment):
        return self._said(comment, "issue")

    def review(self, review):
        return {
            **self._said(review, "pull_request"),
            **self._links("html pull_request"),
            "state": review["state"],
            "commit_id": review["commit_id"],
        }

    def review_comment(self, comment, pull):
        # GitHub follows lines through later pushes, and drops them once they change. The fake
        # drops them at any push, which is the harder case for whoever looks for its own comments.
        place = ("line", "start_line") if comment["commit_id"] == pull.head else ()
        return {
            **self._said(comment, "pull_request"),
            **self._links("html pull_request self"),
            **{key: comment[key] for key in place if key in comment},
            "path": comment["path"],
            "pull_request_review_id": comment.get("review_id"),
            "diff_hunk": "",
            "commit_id": pull.head,
            "original_commit_id": comment["commit_id"],
        }

    def check_run(self, run):
        output = run.get("output", {})
        return {
            **self._thing(run["id"], f"check-runs/{run['id']}", "details"),
            **{
                key: run.get(key)
                for key in ("name", "head_sha", "status", "conclusion", "external_id")
            },
            **dict.fromkeys(["started_at", "completed_at", "check_suite"]),
            "app": self.app(),
            "pull_requests": [],
            "output": {
                **{key: output.get(key) for key in ("title", "summary", "text")},
                "annotations_count": len(run["annotations"]),
                "annotations_url": self.api,
            },
        }

    def event(self, subject, action, **extra):
        """A webhook's name and payload."""
        repository, is_pull = subject.repository, isinstance(subject, Pull)
        about = {"pull_request": self.pull(subject)} if is_pull else {"issue": self.issue(subject)}
        return "pull_request" if is_pull else "issues", {
            "action": action,
            **about,
            "repository": self.repository(repository),
            "installation": {"id": repository.installation.id},
            "sender": self.user(subject.author),
            **extra,
        }
