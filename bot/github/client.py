"""The calls that a job makes about one repository."""

import base64
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import islice
from typing import Any
from urllib.parse import quote, urlencode

from bot.config_file import CONFIG_PATHS, MAX_BYTES, ConfigFile
from bot.errors import GoneError, RefusedError
from bot.github.app import GitHubApp
from bot.github.objects import (
    Among,
    ChangedFile,
    Check,
    CheckRun,
    Comment,
    InlineComment,
    Issue,
    PullRequest,
    Repository,
)
from bot.hints import Hint

CHECK_NAME = "Riskline"
MARKER = "<!-- riskline:"  # opens each comment of ours

_MOST_CLOSED = 1000  # issues, or pull requests, that one job reads


class RepositoryClient:
    def __init__(self, app: GitHubApp, hint: Hint, before_write: Callable[[], None]) -> None:
        self._app, self._hint, self._before_write = app, hint, before_write
        self._last_write = 0.0
        self.token = app.token(hint.installation_id, hint.repository_id)
        found = self._find(f"/repos/{hint.repository}")
        if not found or found["id"] != hint.repository_id:  # renamed, and the name taken since
            found = self._find(f"/repositories/{hint.repository_id}")
        if not found:
            raise GoneError("the repository is no longer there")
        self.repository = Repository(**found)
        self._root = f"/repos/{self.repository.full_name}"  # the current name, after any rename

    def pull_request(self, number: int) -> PullRequest:
        return PullRequest(**self._get(f"/pulls/{number}"))

    def issue(self, number: int) -> Issue:
        found = self._find(f"{self._root}/issues/{number}")
        # GitHub redirects a transferred issue to its new home, where our files mean nothing.
        if not found or not found["repository_url"].lower().endswith(self._root.lower()):
            raise GoneError("the issue was deleted or transferred")
        return Issue(**found)

    def closed_issues(self, since: datetime) -> list[Issue]:
        """Those updated since then, latest first."""
        moment = since.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        listed = self._pages("/issues", state="closed", sort="updated", since=moment)
        issues = (Issue(**found) for found in islice(listed, _MOST_CLOSED))
        return [issue for issue in issues if issue.pull_request is None]

    def closed_pull_requests(self) -> Iterator[PullRequest]:
        """The latest to be updated first."""
        listed = self._pages("/pulls", state="closed", sort="updated", direction="desc")
        return (PullRequest(**found) for found in islice(listed, _MOST_CLOSED))

    def changed_files(self, number: int) -> Iterator[ChangedFile]:
        return (ChangedFile(**file) for file in self._pages(f"/pulls/{number}/files"))

    def may_write(self, login: str) -> bool:
        found = self._find(f"{self._root}/collaborators/{quote(login)}/permission")
        return bool(found) and found["permission"] in ("admin", "write")

    def config_file(self) -> ConfigFile | None:
        """As it stands on the default branch."""
        return self._config_file(self._root, self.token)

    def owners_config_file(self) -> ConfigFile | None:
        root = f"/repos/{self.repository.account}/.github"
        narrowing = {"repositories": [".github"], "permissions": {"contents": "read"}}
        with suppress(GoneError):
            token, _ = self._app.mint(self._hint.installation_id, **narrowing)
            return self._config_file(root, token)
        with suppress(RefusedError):  # the App is not installed there, but it may be public
            return self._config_file(root, self.token)
        return None

    def _config_file(self, root: str, token: str) -> ConfigFile | None:
        for path in CONFIG_PATHS:
            found = self._find(f"{root}/contents/{path}", token)
            if isinstance(found, dict) and found["type"] == "file":
                too_large = found["size"] > MAX_BYTES  # GitHub leaves out a large file's content
                content = bytes(MAX_BYTES + 1) if too_large else base64.b64decode(found["content"])
                return ConfigFile(path, content)
        return None

    def comment(self, among: Among, comment_id: int) -> Comment | None:
        found = self._find(f"{self._root}/{among}/comments/{comment_id}")
        return Comment(**found) if found else None

    def own_comments(self, among: Among, number: int) -> list[Comment]:
        """By their author: anyone can copy a marker."""
        comments = (Comment(**found) for found in self._pages(f"/{among}/{number}/comments"))
        marked = [(c, c.user) for c in comments if c.user and c.body.startswith(MARKER)]
        if any(user.type == "Bot" and user.login != self._login for _, user in marked):
            del self._app.about  # the App may have been renamed since it was read
        return [comment for comment, user in marked if user.login == self._login]

    @property
    def _login(self) -> str:
        return f"{self._app.about['slug']}[bot]"

    def post_review(
        self, number: int, head: str, body: str, comments: Sequence[InlineComment]
    ) -> None:
        review = {
            "commit_id": head,
            "event": "COMMENT",
            "body": body,
            "comments": [comment.model_dump(exclude_none=True) for comment in comments],
        }
        self._write("POST", f"/pulls/{number}/reviews", review)

    def post_comment(self, number: int, body: str, under: Comment | None = None) -> Comment:
        """In the thread of `under` if that is on a line, and otherwise in the conversation."""
        path = f"/issues/{number}/comments"
        if under and under.among == "pulls":
            path = f"/pulls/{number}/comments/{under.in_reply_to_id or under.id}/replies"
        return Comment(**self._write("POST", path, {"body": body}))

    def edit_comment(self, comment: Comment, body: str) -> None:
        if body != comment.body:
            self._write("PATCH", f"/{comment.among}/comments/{comment.id}", {"body": body})

    def delete_comment(self, comment: Comment) -> None:
        self._write("DELETE", f"/{comment.among}/comments/{comment.id}", None)

    def react(self, comment: Comment, content: str) -> None:
        """GitHub takes the same reaction only once."""
        path = f"/{comment.among}/comments/{comment.id}/reactions"
        self._write("POST", path, {"content": content})

    def add_labels(self, number: int, labels: Sequence[str]) -> None:
        self._write("POST", f"/issues/{number}/labels", {"labels": list(labels)})

    def check_runs(self, head: str) -> list[CheckRun]:
        """Our own."""
        ours = {"check_name": CHECK_NAME, "app_id": self._app.about["id"], "filter": "all"}
        runs = self._pages(f"/commits/{head}/check-runs", "check_runs", **ours)
        return [CheckRun(**run) for run in runs]

    def write_check(self, head: str, name: str, check: Check, earlier: CheckRun | None) -> None:
        """A run is born finished, so that no crash can leave one hanging."""
        output = check.model_dump(exclude={"conclusion"})
        result = {"status": "completed", "conclusion": check.conclusion, "output": output}
        if earlier is None:
            identity = {"name": CHECK_NAME, "head_sha": head, "external_id": name}
            self._write("POST", "/check-runs", identity | result)
        else:
            if earlier.output.annotations_count:  # more would be appended, not swapped in
                del output["annotations"]
            self._write("PATCH", f"/check-runs/{earlier.id}", result)

    def _get(self, path: str) -> Any:
        return self._app.send("GET", self._root + path, self.token).json()

    def _find(self, url: str, token: str | None = None) -> Any:
        """None for what is not there, or not for us to see."""
        try:
            return self._app.send("GET", url, token or self.token).json()
        except RefusedError as error:
            if error.status in (404, 410):
                return None
            raise

    def _pages(self, path: str, within: str | None = None, **query: str) -> Iterator[Any]:
        url = f"{self._root}{path}?{urlencode({**query, 'per_page': 100})}"
        return self._app.pages(url, self.token, within)

    def _write(self, method: str, path: str, body: object) -> Any:
        time.sleep(max(self._last_write + self._app.write_spacing - time.monotonic(), 0))
        self._before_write()
        try:
            response = self._app.send(method, self._root + path, self.token, body)
        finally:
            self._last_write = time.monotonic()
        return response.json() if response.content else None
