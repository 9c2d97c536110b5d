"""The other tests prove little unless the fake refuses what GitHub refuses."""

import os
import subprocess
import time

import httpx
import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.fake_github import openapi
from tests.fake_github.server import app_key
from tests.fake_github.state import APP_ID

REVIEWS = "/repos/acme/shop/pulls/1/reviews"


def mint(github, key=None, lifetime=300, issuer=APP_ID, **narrowing):
    claims = {"iat": int(time.time()) - 60, "exp": int(time.time()) + lifetime, "iss": str(issuer)}
    return httpx.post(
        f"{github.show.api}/app/installations/{github.installation.id}/access_tokens",
        headers={"Authorization": f"Bearer {jwt.encode(claims, key or app_key(), 'RS256')}"},
        json=narrowing,
    )


def client_for(github, **narrowing):
    headers = {"Authorization": f"token {mint(github, **narrowing).json()['token']}"}
    return httpx.Client(base_url=github.show.api, headers=headers)


def review(*comments, **changes):
    inline = [{"path": "shop/retry.py", "body": "Look.", **comment} for comment in comments]
    return {"event": "COMMENT", "body": "A review.", "comments": inline, **changes}


def test_a_jwt_must_be_the_apps_and_short_lived(github):
    stranger = rsa.generate_private_key(public_exponent=65537, key_size=2048)
    attempts = [{}, {"key": stranger}, {"lifetime": 700}, {"lifetime": -1}, {"issuer": 1}]

    assert [mint(github, **attempt).status_code for attempt in attempts] == [
        201,
        401,
        401,
        401,
        401,
    ]


def test_a_token_is_bound_by_its_repositories_permissions_and_hour(github, shop, hosted):
    github.host(shop.path, "acme/other")
    hosted.open_issue("A title")
    github.installation.permissions["issues"] = "read"
    api = client_for(github, repository_ids=[hosted.id])

    assert api.get("/repos/acme/other").status_code == 404
    assert api.get("/repos/acme/shop/issues/1").status_code == 200
    assert api.post("/repos/acme/shop/issues/1/comments", json={"body": "a"}).status_code == 403
    for token in github.tokens.values():
        token.expires = time.time() - 1
    assert api.get("/repos/acme/shop").status_code == 401


def test_git_is_not_served_without_a_token(github, hosted):
    env = {**os.environ, "GIT_TERMINAL_PROMPT": "0"}
    listing = ["git", "ls-remote", f"{github.url}/acme/shop.git"]

    assert (
        b"could not read Username" in subprocess.run(listing, env=env, capture_output=True).stderr
    )


def test_one_bad_comment_fails_the_whole_review(github, shop, hosted):
    pull, api = hosted.open_pull(shop.propose()), client_for(github)
    refused = [
        review({"line": 9}, {"line": 1}),
        review({"start_line": 5, "line": 9}),
        review({"start_line": 9, "line": 9}),
        review({"line": 9, "path": "shop/invoice.py"}),
        review({"line": 9, "body": "a" * 65_537}),
        review({"line": 9}, commit_id=shop.fix),
        review({"line": 9}, body=""),
    ]

    assert [api.post(REVIEWS, json=body).status_code for body in refused] == [422] * len(refused)
    assert pull.reviews == []
    assert api.post(REVIEWS, json=review({"start_line": 6, "line": 16})).status_code == 200


def test_lists_come_in_pages_linked_by_repository_id(github, hosted):
    issue, api = hosted.open_issue("A title"), client_for(github)
    for _ in range(130):
        issue.comment("Me too.", "reporter")

    assert len(api.get("/repos/acme/shop/issues/1/comments").json()) == 30
    first = api.get("/repos/acme/shop/issues/1/comments?per_page=500")
    second = api.get(first.links["next"]["url"])
    assert (len(first.json()), len(second.json()), second.links) == (100, 30, {})
    assert f"/repositories/{hosted.id}/" in second.url.path


def test_the_api_description_is_enforced(github, shop, hosted):
    if not os.environ.get(openapi.VARIABLE):
        pytest.skip(f"needs GitHub's OpenAPI description, named by {openapi.VARIABLE}")
    pull, api = hosted.open_pull(shop.propose()), client_for(github)

    assert api.post(REVIEWS, json=review(event="SHRUG")).status_code == 422
    pull.state = "ajar"
    api.get("/repos/acme/shop/pulls/1")

    assert [method for method, _, _ in github.violations] == ["POST", "GET"]
    github.violations.clear()
