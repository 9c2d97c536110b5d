"""The fake's state as GitHub's JSON, with every field that its API description requires."""

import base64
import zlib
from datetime import UTC, datetime

from tests.fake_github.state import APP_ID, APP_SLUG, Pull

_TIME = "2024-05-01T12:00:00Z"
_TIMES = {"created_at": _TIME, "updated_at": _TIME}


def moment(seconds):
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


class Documents:
    def __init__(self, web, app):
        self._app = app
        self.web, self.api = web, f"{web}/api/v3"
        self.slug = APP_SLUG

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
        owner = self._app.organisation
        return {
            **self._thing(APP_ID, f"apps/{APP_SLUG}", "external"),
            **_TIMES,
            "slug": self.slug,
            "name": "Riskline",
            "owner": self.user(owner or "operator") | {"type": "Organization" if owner else "User"},
            "description": None,
            "permissions": self._app.permissions,
            "events": self._app.events,
        }

    def installation(self, installation):
        return {
            **self._thing(installation.id, "installations/1", "access_tokens repositories"),
            **_TIMES,
            "app_id": APP_ID,
            "app_slug": self.slug,
            "account": self.user(installation.account),
            "target_id": 1,
            "target_type": "Organization",
            "single_file_name": None,
            "repository_selection": "selected",
            "events": self.app()["events"],
            "permissions": installation.permissions,
            "suspended_by": None,
            "suspended_at": _TIME if installation.suspended else None,
        }

    def attempt(self, attempt):
        return {
            **{key: getattr(attempt, key) for key in ("id", "guid", "event", "status_code")},
            **dict.fromkeys(["action", "installation_id", "repository_id"]),
            "delivered_at": moment(attempt.at),
            "redelivery": False,
            "duration": 0.1,
            "status": str(attempt.status_code),
        }

    def file(self, path, content):
        links = dict.fromkeys(["git", "html", "self"], self.api)
        return {
            **self._thing(0, "contents", "git download"),
            "type": "file",
            "encoding": "base64",
            "name": path,
            "path": path,
            "sha": "0" * 40,
            "size": len(content),
            "content": base64.encodebytes(content).decode(),
            "_links": links,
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
            "private": repository.private,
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
            "created_at": moment(issue.created_at),
            "updated_at": moment(issue.updated_at),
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
            **dict.fromkeys(["merged_by", "mergeable", "auto_merge"]),
            "merge_commit_sha": pull.merge_commit,
            "merged_at": pull.merge_commit and moment(pull.updated_at),
            **dict.fromkeys(counts.split(), 1),
            # The branch's tip, which is not the merge base.
            "base": side(pull.base, repository.git("rev-parse", pull.base)),
            "head": side("topic", pull.head) | ({"repo": None} if pull.fork_deleted else {}),
            "draft": pull.draft,
            "merged": bool(pull.merge_commit),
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
        contents = [content for _, content in said["reactions"]]
        kinds = ("+1", "-1", "laugh", "confused", "heart", "hooray", "eyes", "rocket")
        counts = {"total_count": len(contents), **{kind: contents.count(kind) for kind in kinds}}
        return {
            **self._thing(said["id"], f"said/{said['id']}", links),
            **dict.fromkeys(_TIMES, moment(said["at"])),
            "reactions": {"url": self.api, **counts},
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
            **{f"original_{key}": comment[key] for key in ("line", "start_line") if key in comment},
            **{key: comment[key] for key in ("path", "in_reply_to_id") if key in comment},
            "pull_request_review_id": comment.get("review_id"),
            "diff_hunk": "",
            "commit_id": pull.head,
            "original_commit_id": comment["commit_id"],
        }

    def reaction(self, author, content):
        return {
            **self._thing(1, "reactions/1"),
            **_TIMES,
            "user": self.user(author),
            "content": content,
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
