"""The calls that are about the App and its installations, not about one repository."""

from collections.abc import Iterator

from bot.errors import RefusedError
from bot.github.app import GitHubApp
from bot.github.objects import Attempt, Installation, Repository


def installations(app: GitHubApp) -> list[Installation]:
    return [Installation(**i) for i in app.pages("/app/installations?per_page=100", app.jwt)]


def installation(app: GitHubApp, installation_id: int) -> Installation | None:
    """None once it is uninstalled."""
    try:
        response = app.send("GET", f"/app/installations/{installation_id}", app.jwt)
    except RefusedError as error:
        if error.status == 404 and app.about:  # a wrong address answers 404 to all
            return None
        raise
    return Installation(**response.json())


def repositories(app: GitHubApp, installation_id: int) -> list[Repository]:
    """Read with the one token that spans repositories, which can see no more than their names."""
    token, _ = app.mint(installation_id, permissions={"metadata": "read"})
    listed = app.pages("/installation/repositories?per_page=100", token, "repositories")
    return [Repository(**found) for found in listed]


def attempts(app: GitHubApp) -> Iterator[Attempt]:
    """Newest first. GitHub's own filter for failures would miss timeouts."""
    return (Attempt(**found) for found in app.pages("/app/hook/deliveries?per_page=100", app.jwt))


def redeliver(app: GitHubApp, attempt: Attempt) -> None:
    app.send("POST", f"/app/hook/deliveries/{attempt.id}/attempts", app.jwt)
