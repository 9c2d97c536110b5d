"""Metrics, logs and probes, from the three kinds of process as the chart starts them."""

import json
from contextlib import ExitStack, suppress

import httpx
from prometheus_client.parser import text_string_to_metric_families

from bot.settings import Settings
from bot.store.database import connect
from tests.support import shop as story
from tests.support.processes import free_port, outcome_of, running, wait_for


def status(url):
    with suppress(httpx.TransportError):
        return httpx.get(url).status_code


def metric(url, name, **labels):
    families = text_string_to_metric_families(httpx.get(f"{url}/metrics").text)
    samples = [s for family in families for s in family.samples if s.name == name]
    return sum(s.value for s in samples if labels.items() <= s.labels.items())


def test_a_delivery_can_be_followed_through_metrics_and_logs(
    request, github, hosted, postgres_url, redis_url, tmp_path
):
    services = {"database_url": postgres_url, "broker_url": redis_url}
    settings, log = {**github.settings, **services, "home": tmp_path / "home"}, tmp_path / "log"
    database = connect(Settings(**settings))
    request.addfinalizer(database.dispose)
    issue, processes = hosted.open_issue(story.TITLE, story.BODY), []

    with ExitStack() as stack:

        def start(*arguments):
            port = free_port()
            process = running(*arguments, "--port", str(port), settings=settings, log=log)
            processes.append(stack.enter_context(process))
            url = f"http://127.0.0.1:{port}"
            wait_for(lambda: status(f"{url}/healthz") == 200, arguments[0])
            return url

        receiver, scheduler = start("serve", "--no-scheduler"), start("scheduler")
        github.deliver(receiver, issue, guid="followed")
        httpx.post(f"{receiver}/webhook")

        assert metric(receiver, "riskline_webhook_seconds_count", status="202") == 1
        assert metric(receiver, "riskline_webhook_seconds_count", status="401") == 1
        assert metric(scheduler, "riskline_queue_depth", queue="fast") == 1
        assert metric(scheduler, "riskline_queue_age_seconds", queue="fast") > 0
        assert metric(receiver, "riskline_queue_depth") == 0  # or it would be counted twice

        worker = start("worker", "--queue", "fast")
        outcome_of(database, "followed")
        done = {"kind": "triage", "outcome": "done"}
        wait_for(lambda: metric(worker, "riskline_job_seconds_count", **done) == 1, "its metric")

        assert status(f"{worker}/readyz") == 200
        for stage in ("fetch", "locate", "github"):
            assert metric(worker, "riskline_stage_seconds_sum", stage=stage) > 0
        headroom = ("riskline_rate_limit_remaining", "riskline_rate_limit")
        left, limit = (
            metric(worker, n, installation=str(github.installation.id)) for n in headroom
        )
        assert 0 < left < limit

    assert [process.returncode for process in processes] == [0, 0, 0]
    lines = [json.loads(line) for line in log.read_text().splitlines()]
    followed = [line for line in lines if line.get("delivery") == "followed"]
    assert (followed[0]["event"], followed[-1]["job"]) == ("delivery stored", "triage")
    assert all({"level", "timestamp"} <= line.keys() for line in lines)
