"""The calls that a job makes about one repository."""

import time
from collections.abc import Iterator, Sequence
from typing import Any

from bot.errors import RefusedError
from bot.github.app import GitHubApp
from bot.github.objects import (
    ChangedFile,
    Check,
    Comment,
    InlineComment,
    Issue,
    PullRequest,
    Repository,
)
from bot.hints import Hint

CHECK_NAME = "Riskline"


class RepositoryClient:
    def __init__(self, app: GitHubApp, hint: Hint) -> None:
        self._app, self._last_write = app, 0.0
        self.token = app.token(hint.installation_id, hint.repository_id)
        self.repository = Repository(
            **app.send("GET", f"/repos/{hint.repository}", self.token).json()
        )
        if self.repository.id != hint.repository_id:
            raise RefusedError(f"{hint.repository} is now the name of another repository", 404)
        self._root = f"/repos/{self.repository.full_name}"  # the current name, after any rename

    def pull_request(self, number: int) -> PullRequest:
        return PullRequest(**self._get(f"/pulls/{number}"))

    def issue(self, number: int) -> Issue:
        found = self._get(f"/issues/{number}")
        # GitHub redirects a transferred issue to its new home, where our files mean nothing.
        if not found["repository_url"].lower().endswith(self._root.lower()):
            raise RefusedError(f"issue {number} has moved to another repository", 301)
        return Issue(**found)

    def changed_files(self, number: int) -> Iterator[ChangedFile]:
        return (ChangedFile(**file) for file in self._pages(f"/pulls/{number}/files"))

    def own_review_comments(self, number: int) -> list[Comment]:
        return self._own(f"/pulls/{number}/comments")

    def own_issue_comments(self, number: int) -> list[Comment]:
        return self._own(f"/issues/{number}/comments")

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

    def post_comment(self, number: int, body: str) -> None:
        self._write("POST", f"/issues/{number}/comments", {"body": body})

    def add_labels(self, number: int, labels: Sequence[str]) -> None:
        self._write("POST", f"/issues/{number}/labels", {"labels": list(labels)})

    def set_check(self, number: int, head: str, check: Check) -> None:
        """One finished check run for each head of a pull request."""
        query = f"check_name={CHECK_NAME}&app_id={self._app.about['id']}&filter=all"
        runs = self._get(f"/commits/{head}/check-runs?{query}")["check_runs"]
        earlier = next((run for run in runs if run["external_id"] == str(number)), None)
        output = check.model_dump(exclude={"conclusion"})
        result = {"status": "completed", "conclusion": check.conclusion, "output": output}
        if earlier is None:
            identity = {"name": CHECK_NAME, "head_sha": head, "external_id": str(number)}
            self._write("POST", "/check-runs", identity | result)
        elif (earlier["conclusion"], earlier["output"]["summary"]) != (
            check.conclusion,
            check.summary,
        ):
            if earlier["output"]["annotations_count"]:  # more would be appended, not swapped in
                del output["annotations"]
            self._write("PATCH", f"/check-runs/{earlier['id']}", result)

    def _own(self, path: str) -> list[Comment]:
        """By their author: anyone can copy a marker."""
        login = f"{self._app.about['slug']}[bot]"
        comments = (Comment(**comment) for comment in self._pages(path))
        return [comment for comment in comments if comment.user and comment.user.login == login]

    def _get(self, path: str) -> Any:
        return self._app.send("GET", self._root + path, self.token).json()

    def _pages(self, path: str) -> Iterator[Any]:
        url: str | None = f"{self._root}{path}?per_page=100"
        while url:
            response = self._app.send("GET", url, self.token)
            yield from response.json()
            url = response.links.get("next", {}).get("url")

    def _write(self, method: str, path: str, body: object) -> None:
        time.sleep(max(self._last_write + self._app.write_spacing - time.monotonic(), 0))
        try:
            self._app.send(method, self._root + path, self.token, body)
        finally:
            self._last_write = time.monotonic()
