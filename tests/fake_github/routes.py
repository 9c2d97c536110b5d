"""The operations on a repository, each with the permission and the rules that GitHub applies."""

import re
import subprocess
import time
from datetime import datetime
from urllib.parse import urlencode

from tests.fake_github.state import APP_ID, BOT, HttpError, Pull, new_id, said

ROUTES = []

_MAX_BODY = 65_536
_MAX_FILES = 3000


def pattern_of(path):
    return re.compile(re.sub(r"\{\w+\}", r"([^/]+)", path.replace("{path}", "(.+)")) + "$")


def route(method, path, permission):
    """`issues` stands for `pull_requests` where the number is a pull request's."""

    def register(handler):
        ROUTES.append((method, path, pattern_of(path), permission, handler))
        return handler

    return register


def _invalid(message, **details):
    return HttpError(422, "Validation Failed", [{"code": "custom", "message": message, **details}])


def _page(request, items):
    """30 by default and 100 at most. The link to the next names the repository by its id."""
    size, page = min(int(request.query.get("per_page", 30)), 100), int(request.query.get("page", 1))
    if page * size < len(items):
        query = urlencode({**request.query, "page": page + 1})
        url = f"{request.show.api}/repositories/{request.repository.id}{request.rest}?{query}"
        request.reply_headers["Link"] = f'<{url}>; rel="next"'
    return items[(page - 1) * size : page * size]


def _issue(request, number, kind=object):
    issue = request.repository.issues.get(int(number))
    if issue is None or not isinstance(issue, kind):
        raise HttpError(404, "Not Found")
    if moved := issue.moved_to:
        url = f"{request.show.api}/repositories/{moved.repository.id}/issues/{moved.number}"
        raise HttpError(301, "Moved Permanently", headers={"Location": url})
    return issue


@route("GET", "", "metadata")
def get_repository(request):
    return 200, request.show.repository(request.repository)


@route("GET", "/collaborators/{username}/permission", "metadata")
def get_permission(request, login):
    level = request.repository.permissions.get(login, "read")
    return 200, {"permission": level, "role_name": level, "user": None}


@route("GET", "/contents/{path}", "contents")
def get_file(request, path):
    repository = request.repository
    showing = ["git", "-C", repository.path, "show", f"{repository.default_branch}:{path}"]
    if (shown := subprocess.run(showing, capture_output=True)).returncode:
        raise HttpError(404, "Not Found")
    return 200, request.show.file(path, shown.stdout)


def _latest_first(request, kind):
    since = datetime.fromisoformat(request.query.get("since", "1970-01-01T00:00:00Z")).timestamp()
    wanted = [
        issue
        for issue in request.repository.issues.values()
        if isinstance(issue, kind)
        and issue.state == request.query.get("state", "open")
        and issue.updated_at >= since
    ]
    return _page(request, sorted(wanted, key=lambda issue: -issue.updated_at))


@route("GET", "/issues", "issues")
def list_issues(request):
    return 200, list(map(request.show.issue, _latest_first(request, object)))


@route("GET", "/pulls", "pull_requests")
def list_pulls(request):
    return 200, list(map(request.show.pull, _latest_first(request, Pull)))


@route("GET", "/pulls/{pull_number}", "pull_requests")
def get_pull(request, number):
    return 200, request.show.pull(_issue(request, number, Pull))


@route("GET", "/pulls/{pull_number}/files", "pull_requests")
def list_files(request, number):
    files = _page(request, _issue(request, number, Pull).files()[:_MAX_FILES])
    return 200, [request.show.changed_file(file) for file in files]


@route("GET", "/pulls/{pull_number}/comments", "pull_requests")
def list_review_comments(request, number):
    pull = _issue(request, number, Pull)
    return 200, [request.show.review_comment(c, pull) for c in _page(request, pull.review_comments)]


@route("POST", "/pulls/{pull_number}/reviews", "pull_requests")
def create_review(request, number):
    def refuse(why):
        return HttpError(422, "Unprocessable Entity", [why])

    pull, asked = _issue(request, number, Pull), request.json
    commit, comments = asked.get("commit_id", pull.head), asked.get("comments", [])
    if any(review["state"] == "PENDING" for review in pull.reviews):
        raise refuse("User can only have one pending review per pull request")
    if commit not in pull.commits():
        raise refuse("The commitOID is not part of the pull request")
    if asked.get("event") == "COMMENT" and not asked.get("body"):
        raise refuse("Body is required")
    if any(len(part.get("body", "")) > _MAX_BODY for part in [asked, *comments]):
        raise refuse("Body is too long (maximum is 65536 characters)")
    patches = {file["filename"]: file.get("patch", "") for file in pull.files(commit)}
    if not all(is_in_one_hunk(c, patches.get(c["path"], "")) for c in comments):
        raise refuse("Line could not be resolved")  # one bad anchor fails them all

    state = "COMMENTED" if "event" in asked else "PENDING"
    review = said(asked.get("body", ""), BOT, state=state, commit_id=commit)
    pull.reviews.append(review)
    pull.review_comments += [
        said(**c, author=BOT, commit_id=commit, review_id=review["id"]) for c in comments
    ]
    return 200, request.show.review(review)


def is_in_one_hunk(comment, patch):
    last = comment.get("line", 0)
    first = comment.get("start_line", last)
    if "start_line" in comment and first >= last:
        return False
    sign = "-" if comment.get("side") == "LEFT" else r"\+"
    hunks = re.findall(rf"(?m)^@@ [^@]*?{sign}(\d+)(?:,(\d+))? ", patch)
    return any(int(at) <= first and last < int(at) + int(length or 1) for at, length in hunks)


@route("GET", "/issues/{issue_number}", "issues")
def get_issue(request, number):
    return 200, request.show.issue(_issue(request, number))


@route("GET", "/issues/{issue_number}/comments", "issues")
def list_comments(request, number):
    return 200, [request.show.comment(c) for c in _page(request, _issue(request, number).comments)]


@route("POST", "/issues/{issue_number}/comments", "issues")
def create_comment(request, number):
    issue = _issue(request, number)
    if issue.locked:
        raise HttpError(403, "Unable to create comment because issue is locked.")
    if len(request.json["body"]) > _MAX_BODY:
        raise _invalid("Body is too long (maximum is 65536 characters)")
    return 201, request.show.comment(issue.comment(request.json["body"], BOT))


@route("POST", "/pulls/{pull_number}/comments/{comment_id}/replies", "pull_requests")
def create_reply(request, number, identity):
    pull, _, parent = _comment(request, identity)
    if "in_reply_to_id" in parent:
        raise _invalid("Replies to replies are not supported")
    return 201, request.show.review_comment(pull.reply(parent, request.json["body"], BOT), pull)


def _comment(request, identity):
    """Its issue, the list that holds it, and itself."""
    kept_in = "review_comments" if request.rest.startswith("/pulls") else "comments"
    for issue in request.repository.issues.values():
        for comment in getattr(issue, kept_in, []):
            if comment["id"] == int(identity):
                return issue, getattr(issue, kept_in), comment
    raise HttpError(404, "Not Found")


@route("GET", "/pulls/comments/{comment_id}", "pull_requests")
@route("GET", "/issues/comments/{comment_id}", "issues")
def get_comment(request, identity):
    (issue, _, comment), show = _comment(request, identity), request.show
    return 200, show.review_comment(comment, issue) if "path" in comment else show.comment(comment)


@route("PATCH", "/pulls/comments/{comment_id}", "pull_requests")
@route("PATCH", "/issues/comments/{comment_id}", "issues")
def update_comment(request, identity):
    _comment(request, identity)[2]["body"] = request.json["body"]
    return get_comment(request, identity)


@route("DELETE", "/issues/comments/{comment_id}", "issues")
def delete_comment(request, identity):
    _, comments, comment = _comment(request, identity)
    comments.remove(comment)
    return 204, None


@route("POST", "/pulls/comments/{comment_id}/reactions", "pull_requests")
@route("POST", "/issues/comments/{comment_id}/reactions", "issues")
def create_reaction(request, identity):
    reactions, new = _comment(request, identity)[2]["reactions"], (BOT, request.json["content"])
    if new in reactions:
        return 200, request.show.reaction(*new)
    reactions.append(new)
    return 201, request.show.reaction(*new)


@route("POST", "/issues/{issue_number}/labels", "issues")
def add_labels(request, number):
    issue = _issue(request, number)
    issue.labels += [name for name in request.json["labels"] if name not in issue.labels]
    return 200, [request.show.label(name) for name in issue.labels]


@route("GET", "/commits/{ref}/check-runs", "checks")
def list_check_runs(request, sha):
    runs = [
        run
        for run in request.repository.check_runs
        if run["head_sha"] == sha
        and request.query.get("check_name", run["name"]) == run["name"]
        and int(request.query.get("app_id", APP_ID)) == APP_ID
    ]
    shown = [request.show.check_run(run) for run in _page(request, runs)]
    return 200, {"total_count": len(runs), "check_runs": shown}


@route("POST", "/check-runs", "checks")
def create_check_run(request):
    run = _amended({"id": new_id(), "status": "queued", "annotations": []}, request.json)
    run["at"] = time.time()
    request.repository.check_runs.append(run)  # the same name again makes another run
    return 201, request.show.check_run(run)


@route("PATCH", "/check-runs/{check_run_id}", "checks")
def update_check_run(request, identity):
    for run in request.repository.check_runs:
        if run["id"] == int(identity):
            return 200, request.show.check_run(_amended(run, request.json))
    raise HttpError(404, "Not Found")


def _amended(run, asked):
    output = asked.get("output", {})
    if asked.get("status") == "completed" and "conclusion" not in asked:
        raise _invalid("A completed run needs a conclusion")
    if len(output.get("summary", "").encode()) > 65_535:
        raise _invalid("The summary exceeds 65535 bytes")
    if len(output.get("annotations", [])) > 50:
        raise _invalid("No more than 50 annotations are allowed")
    run.update(asked, annotations=run["annotations"] + output.get("annotations", []))
    if "conclusion" in asked:
        run["status"] = "completed"
    return run
