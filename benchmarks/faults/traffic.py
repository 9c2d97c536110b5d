"""What people do on the fake GitHub during a fault run, and what they should end up seeing."""

import uuid
from collections import Counter

from tests.fake_github.state import BOT
from tests.support.shop import BODY, TITLE, Shop

_CONFIG = "review: {threshold: 0}\ntriage: {threshold: 0, max_files: 1}"
_EDITED = "retry_delay overflows", 'File "shop/retry.py", line 9, in retry_delay\nOverflowError'
_FLAGGED = ("shop/retry.py", "shop/part.py")  # by a pull request's first head, and by its second


class Traffic:
    def __init__(self, github, folder, rng):
        self._events, self._rng, self._shop = github.events, rng, Shop(folder / "shop")
        rewrite = self._shop.fix_parts(_FLAGGED[1:])
        self._main = self._shop.commit("Configure", {".github/riskline.yml": _CONFIG})
        self._heads = self._shop.propose(), self._shop.commit("Add a fee", rewrite)
        self._repositories = [
            github.host(self._shop.path),
            github.host(self._shop.path, "other/shop", github.install("other")),
        ]
        for repository in self._repositories:
            repository.push(self._main)
        self._pulls, self._issues, self._commands, self._groups = {}, {}, [], []

    def deliveries(self, count):
        """Each a name, a payload and an id. Some are held back for a while, and some come twice."""
        rng, stories, held = self._rng, [], []
        kinds = [self._pull_request] * 3 + [self._issue, self._issue, self._merge_group]
        for left in range(count, 0, -1):
            while len(held) < min(6, left):
                if len(stories) < 4:
                    stories.append(rng.choice(kinds)(rng.choice(self._repositories)))
                story = rng.choice(stories)
                if event := next(story, None):
                    delivery = (*event, str(uuid.UUID(int=rng.getrandbits(128))))
                    held += [delivery] * (2 if rng.random() < 0.2 and len(held) + 1 < left else 1)
                else:
                    stories.remove(story)
            yield held.pop(rng.randrange(len(held)))

    def _commit(self, parent, like):
        title = f"Change {self._rng.getrandbits(64)}"
        return self._shop.git("commit-tree", "-p", parent, "-m", title, f"{like}^{{tree}}")

    def _pull_request(self, repository):
        pull = repository.open_pull(self._commit(self._main, self._heads[0]))
        self._pulls[pull.id] = pull, _FLAGGED[:1]
        yield self._events.of_subject(pull)
        pull.push(self._commit(pull.head, self._heads[1]))
        self._pulls[pull.id] = pull, _FLAGGED
        yield self._events.of_subject(pull, "synchronize")

    def _issue(self, repository):
        issue = repository.open_issue(TITLE, BODY)
        self._issues[issue.id] = issue, "shop/invoice.py"
        yield self._events.of_subject(issue)
        issue.title, issue.body = _EDITED
        self._issues[issue.id] = issue, "shop/retry.py"
        yield self._events.of_subject(issue, "edited")
        self._commands.append((issue, command := issue.comment("/riskline help", "maintainer")))
        yield self._events.of_comment(issue, command)

    def _merge_group(self, repository):
        self._groups.append((repository, head := self._commit(self._main, self._heads[0])))
        yield self._events.of_head("merge_group", repository, "checks_requested", head)

    def tally(self):
        """From what stands on GitHub alone."""
        wanted, found = Counter(), Counter()
        for pull, paths in self._pulls.values():
            wanted.update((pull.id, path) for path in paths)
            found.update((pull.id, comment["path"]) for comment in pull.review_comments)
        for issue, path in self._issues.values():
            wanted[issue.id, path] = 1
            for body in (c["body"] for c in issue.comments if c["author"] == BOT):
                if "riskline:triage" in body:
                    found[issue.id, path if f"1. [`{path}`]" in body else "out of date"] += 1
        for issue, command in self._commands:
            wanted[command["id"]] = 1
            found[command["id"]] = sum(
                f"reply {command['id']} " in c["body"] for c in issue.comments
            )
        runs = [run for repository in self._repositories for run in repository.check_runs]
        passed = {run["head_sha"] for run in runs if run.get("conclusion") == "success"}
        heads = {pull.head for pull, _ in self._pulls.values()} | {h for _, h in self._groups}
        return {
            "comments": found.total(),
            "missing comments": (wanted - found).total(),
            "duplicate or stale comments": (found - wanted).total(),
            "checks": len(runs),
            "missing checks": len(heads - passed),
            "duplicate checks": len(runs) - len({run["head_sha"] for run in runs}),
            "unfinished checks": sum(run["status"] != "completed" for run in runs),
        }
