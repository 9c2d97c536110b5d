"""All that the App asks of an installation, under the names that GitHub's manifests use."""

PERMISSIONS = {
    "checks": "write",  # the reading order of each pull request
    "contents": "read",  # the code, its history and riskline.yml
    "issues": "write",  # comments, labels and reactions
    "merge_queues": "read",  # to hear of merge groups, which wait for a required check
    "metadata": "read",  # a repository's name, and a commenter's permission
    "pull_requests": "write",  # reviews and replies
}

# `installation` and `installation_repositories` are always sent, and cannot be subscribed to.
EVENTS = (
    "check_run",
    "check_suite",
    "issue_comment",
    "issues",
    "merge_group",
    "pull_request",
    "pull_request_review_comment",
    "push",
    "repository",
)
