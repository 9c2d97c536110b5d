import json
import os
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlencode

import httpx
import pytest
from sqlalchemy import select, text

from bot.events import is_signed, read_event
from bot.settings import Settings
from bot.store.database import connect
from bot.store.tables import Delivery, Job
from bot.webhook import MAX_BODY
from tests.fake_github.server import WEBHOOK_SECRET, signed_headers
from tests.support.processes import free_port, serving

PAYLOAD = {
    "action": "opened",
    "installation": {"id": 2**33},
    "repository": {"id": 2**34, "full_name": "acme/shop"},
    "issue": {"number": 5, "title": "Größe 100% + more"},
}
BODY = json.dumps(PAYLOAD).encode()


@pytest.fixture(scope="module")
def receiver(tmp_path_factory):
    """A real server whose broker is down, so that what it stores stays as it was stored."""
    home = tmp_path_factory.mktemp("receiver")
    settings = {
        "home": home,
        "app_id": "1",
        "allowed_accounts": "ACME, Codertocat octocat,Octocoders,github",
        "private_key": "unused",
        "webhook_secret": WEBHOOK_SECRET,
        "broker_url": f"redis://127.0.0.1:{free_port()}",
    }
    with serving(settings, home / "log") as server, httpx.Client(base_url=server.url) as client:
        database = connect(Settings(home=home))

        def post(body=BODY, event="issues", guid=None, **changes):
            headers = signed_headers(event, body, guid) | changes
            response = client.post("/webhook", content=body, headers=headers)
            with database.connect() as connection:
                stored = (
                    select(Delivery, Job)
                    .outerjoin(Job, Job.delivery == Delivery.guid)
                    .where(Delivery.guid == headers["X-GitHub-Delivery"])
                )
                return response, connection.execute(stored).first()

        yield SimpleNamespace(post=post, client=client, database=database)


def test_githubs_published_signature():
    digest = "757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"

    assert is_signed(b"Hello, World!", f"sha256={digest}", "It's a Secret to Everybody")


def test_a_delivery_is_stored_once_even_with_the_broker_down(receiver):
    response, row = receiver.post(guid="once")

    assert (response.status_code, response.json()) == (202, {"queued": True})
    assert (row.kind, row.repository_id, row.number, row.state) == ("triage", 2**34, 5, "pending")
    assert receiver.post(guid="once")[0].json() == {"queued": False}


def test_a_form_body_is_read_like_json(receiver):
    form = {"Content-Type": "application/x-www-form-urlencoded"}

    assert receiver.post(urlencode({"payload": BODY}).encode(), **form)[1].number == 5


@pytest.mark.parametrize(
    "signature",
    ["", "sha256=", "é".encode(), signed_headers("", BODY, secret="other")["X-Hub-Signature-256"]],
)
def test_a_bad_signature_is_refused(receiver, signature):
    response, row = receiver.post(**{"X-Hub-Signature-256": signature})

    assert (response.status_code, row) == (401, None)


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"{",
        b"[]",
        b"[" * 100_000,
        b'{"a":' * 9999 + b"1" + b"}" * 9999,
        b"\xff",
        b'{"action": "opened"}',
        BODY.replace(b"acme/", b"../../"),
    ],
    ids=lambda body: body[:20],
)
def test_a_malformed_payload_is_refused(receiver, body):
    response, row = receiver.post(body)

    assert (response.status_code, row) == (400, None)


def test_an_oversized_body_is_refused_before_it_has_all_been_sent(receiver):
    address = receiver.client.base_url
    with socket.create_connection((address.host, address.port), timeout=60) as connection:
        connection.sendall(
            b"POST /webhook HTTP/1.1\r\nHost: a\r\nContent-Length: 9999999999\r\n\r\n"
        )
        connection.sendall(b" " * (MAX_BODY + 1))

        assert connection.recv(12) == b"HTTP/1.1 413"


def test_a_malformed_body_with_a_bad_signature_is_never_parsed(receiver):
    assert receiver.post(b"{", **{"X-Hub-Signature-256": "sha256=0"})[0].status_code == 401


@pytest.mark.parametrize(
    ("event", "body"),
    [("ping", b"{}"), ("issues", b'{"action": "pinned"}'), ("new", b'{"action": [1]}')],
)
def test_other_events_are_accepted_and_need_no_work(receiver, event, body):
    response, row = receiver.post(body, event)

    assert (response.status_code, row.state, row.kind) == (202, None, None)


def test_a_delivery_that_cannot_be_stored_is_not_acknowledged(receiver):
    def rename(old, new):
        with receiver.database.begin() as connection:
            connection.execute(text(f"alter table {old} rename to {new}"))

    rename("deliveries", "away")
    answer = receiver.client.post("/webhook", content=BODY, headers=signed_headers("issues", BODY))
    health = [receiver.client.get(path).status_code for path in ("/healthz", "/readyz")]
    rename("away", "deliveries")

    assert (answer.status_code, health) == (503, [200, 503])
    assert receiver.client.get("/readyz").status_code == 200


def test_without_credentials_it_starts_and_accepts_nothing(tmp_path):
    with serving({"home": tmp_path}, tmp_path / "log") as server:
        headers = signed_headers("issues", BODY, secret="")
        response = httpx.post(f"{server.url}/webhook", content=BODY, headers=headers)

    assert response.status_code == 503
    assert "RISKLINE_WEBHOOK_SECRET" in response.text


@pytest.mark.parametrize(
    ("event", "fields"),
    [
        ("pull_request", {"action": "edited", "changes": {"body": {}}}),
        ("push", {"action": "", "ref": "refs/heads/topic"}),
        ("issue_comment", {"action": "created", "comment": {"id": 1, "body": "Thanks."}}),
        (
            "issue_comment",
            {
                "action": "created",
                "comment": {"id": 1, "body": "/riskline"},
                "sender": {"type": "Bot"},
            },
        ),
        ("issue_comment", {"action": "edited", "comment": {"id": 1, "body": "/riskline pause"}}),
        ("check_suite", {"action": "requested"}),
        ("issues", {"installation": None}),
    ],
)
def test_events_that_ask_for_nothing(event, fields):
    assert read_event(event, json.dumps(PAYLOAD | fields).encode()) == []


def test_an_account_that_is_not_allowed_makes_no_work(receiver):
    response, row = receiver.post(BODY.replace(b"acme/", b"stranger/"))

    assert (response.status_code, row.kind) == (202, None)


def test_public_example_payloads(receiver):
    if not (folder := os.environ.get("RISKLINE_TEST_PAYLOADS")):
        pytest.skip("needs a folder of <event>.<variant>.json, named by RISKLINE_TEST_PAYLOADS")
    jobs = {}
    for path in Path(folder).glob("*.json"):
        response, row = receiver.post(path.read_bytes(), path.name.split(".")[0])
        assert response.status_code == 202, path.name
        jobs[path.stem] = row.kind

    assert jobs["pull_request.synchronize"] == jobs["pull_request.opened.null_body"] == "review"
    assert jobs["installation.deleted"] == jobs["repository.renamed"] == "sync"
    assert jobs["check_suite.rerequested"] == "rerun"
    assert jobs["push.deleted_ref"] is jobs["issue_comment.created"] is None


def test_a_burst_with_redeliveries_stores_each_delivery_once(receiver):
    guids = [f"burst-{number % 60}" for number in range(90)]

    with ThreadPoolExecutor(10) as pool:
        answers = list(pool.map(lambda guid: receiver.post(guid=guid)[0].json(), guids))

    with receiver.database.connect() as connection:
        stored = connection.scalars(select(Job.delivery).where(Job.delivery.in_(guids))).all()
    queued = [guid for guid, answer in zip(guids, answers, strict=True) if answer["queued"]]
    assert sorted(stored) == sorted(queued) == sorted(set(guids))


def test_a_large_payload_is_read_like_a_small_one(receiver):
    assert receiver.post(BODY + b" " * 2**20)[1].number == 5
