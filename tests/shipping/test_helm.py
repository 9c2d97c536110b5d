"""The chart, as Helm renders it. No cluster is involved."""

import json
import re
import subprocess
import tomllib
from functools import cache
from pathlib import Path

import kubernetes_validate
import pytest
import yaml

from bot.metrics import Backlog
from bot.monitoring import monitored_app
from bot.settings import Settings
from bot.store.jobs import Jobs
from tests.support.needs import program

ROOT = Path(__file__).parents[2]
CHART = ROOT / "helm/riskline"
CUSTOM_KINDS = {"ScaledObject", "ServiceMonitor"}  # Kubernetes has no schemas for these
SECRETS = {
    "app_id": "1",
    "broker_url": "redis://127.0.0.1",
    "database_url": "postgresql://127.0.0.1/riskline",
    "password": "long enough for a password",
}
VALUES = {
    "defaults": {},
    "everything": {
        "image": {"repository": "registry.example/riskline", "tag": "7", "pullSecrets": ["pull"]},
        "github": {"url": "https://github.example"},
        "dashboard": {"existingSecret": "door"},
        "extraEnv": [{"name": "RISKLINE_ALLOWED_ACCOUNTS", "value": "acme"}],
        "extraVolumes": [{"name": "authority", "configMap": {"name": "authority"}}],
        "extraVolumeMounts": [{"name": "authority", "mountPath": "/etc/authority"}],
        "serviceAccountName": "ours",
        "podLabels": {"team": "tools"},
        "worker": {
            "fast": {"concurrency": 2},
            "cache": {"persistent": False, "sizeGi": 7},
            "gpu": {"enabled": True, "runtimeClassName": "nvidia"},
            "autoscaling": {"enabled": True, "prometheusUrl": "http://prometheus:9090"},
            "nodeSelector": {"pool": "work"},
            "tolerations": [{"key": "work", "operator": "Exists"}],
        },
        "podDisruptionBudget": {"maxUnavailable": "50%"},
        "ingress": {"enabled": True, "host": "riskline.example", "tlsSecret": "tls"},
        "serviceMonitor": {"enabled": True, "labels": {"release": "prometheus"}},
    },
}

each_way = pytest.mark.parametrize("values", VALUES)


def helm(*arguments, values):
    command = [program("helm"), *arguments, CHART, "--values", "-"]
    return subprocess.run(command, input=json.dumps(values), capture_output=True, text=True)


@cache
def rendered(values):
    done = helm("template", "test", values=VALUES[values])
    assert done.returncode == 0, done.stderr
    return list(filter(None, yaml.safe_load_all(done.stdout)))


def of_kind(values, *kinds):
    found = (manifest for manifest in rendered(values) if manifest["kind"] in kinds)
    return {m["metadata"]["name"].removeprefix("test-riskline-"): m for m in found}


def pods(values):
    owners = of_kind(values, "Deployment", "StatefulSet", "Job")
    return {name: owner["spec"]["template"] for name, owner in owners.items()}


def containers(values):
    return {c["name"]: c for pod in pods(values).values() for c in pod["spec"]["containers"]}


def variables(container):
    return {
        v["name"]: v["value"] if "value" in v else SECRETS[v["valueFrom"]["secretKeyRef"]["key"]]
        for v in container["env"]
    }


@each_way
def test_it_passes_strict_lint(values):
    done = helm("lint", "--strict", values=VALUES[values])

    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize(("values", "version"), [("defaults", "1.27"), ("everything", "1.36")])
def test_it_fits_the_schemas_of_kubernetes(values, version):
    built_in = [m for m in rendered(values) if m["kind"] not in CUSTOM_KINDS]

    assert len(built_in) >= 9
    for manifest in built_in:
        kubernetes_validate.validate(manifest, version, strict=True)


@each_way
def test_the_product_accepts_each_command_and_variable_and_answers_each_probe(values, accepted):
    served = {route.path for route in monitored_app(Settings(), None, [], []).routes}

    assert containers(values).keys() == {"receiver", "scheduler", "fast", "slow", "migrate"}
    for name, container in containers(values).items():
        options, settings = accepted(container["args"], variables(container))
        assert settings.database_url
        if name == "migrate":
            continue
        [port] = container["ports"]
        live, ready = (container[f"{kind}Probe"]["httpGet"] for kind in ("liveness", "readiness"))
        assert settings.broker_url
        assert settings.missing_credentials() == []
        assert (options["host"], options["port"]) == ("0.0.0.0", port["containerPort"])
        assert live["port"] == ready["port"] == port["name"]
        assert len({live["path"], ready["path"]} & served) == 2
        assert bool(settings.dashboard_password) == ((values, name) == ("everything", "receiver"))


@each_way
def test_every_pod_is_restricted_and_has_what_it_mounts(values):
    for name, pod in pods(values).items():
        spec = pod["spec"]
        owner = of_kind(values, "StatefulSet").get(name, {"spec": {}})["spec"]
        claims = [claim["metadata"] for claim in owner.get("volumeClaimTemplates", [])]
        volumes = {volume["name"] for volume in spec["volumes"] + claims}
        assert spec["securityContext"]["runAsNonRoot"]
        assert spec["securityContext"]["seccompProfile"] == {"type": "RuntimeDefault"}
        assert spec["automountServiceAccountToken"] is False
        for container in spec["containers"]:
            assert container["securityContext"] == {
                "allowPrivilegeEscalation": False,
                "readOnlyRootFilesystem": True,
                "capabilities": {"drop": ["ALL"]},
            }
            assert container["resources"]["limits"]["memory"]
            assert {mount["name"] for mount in container["volumeMounts"]} == volumes


def test_each_service_and_budget_selects_its_own_pods():
    for kind in ("Service", "PodDisruptionBudget"):
        for name, manifest in of_kind("everything", kind).items():
            selector = manifest["spec"]["selector"]
            wanted = selector.get("matchLabels", selector).items()
            labels = {n: pod["metadata"]["labels"] for n, pod in pods("everything").items()}
            assert [n for n in labels if wanted <= labels[n].items()] == [name]


def test_there_is_one_scheduler_and_the_migration_comes_first():
    assert of_kind("defaults", "Deployment")["scheduler"]["spec"]["replicas"] == 1
    assert "--no-scheduler" in containers("defaults")["receiver"]["args"]
    hook = of_kind("defaults", "Job")["migrate"]["metadata"]["annotations"]["helm.sh/hook"]
    assert hook == "pre-install,pre-upgrade"


def test_a_gpu_goes_to_the_fast_worker_alone():
    pod, fast = pods("everything")["worker"]["spec"], containers("everything")["fast"]
    devices = [variables(container)["RISKLINE_DEVICE"] for container in pod["containers"]]
    gpus = [c["resources"]["limits"].get("nvidia.com/gpu") for c in pod["containers"]]

    assert (devices, gpus) == (["cuda", "cpu"], [1, None])
    assert fast["image"] == "registry.example/riskline:7-worker-cuda"
    assert pod["nodeSelector"] == {"pool": "work", "nvidia.com/gpu.present": "true"}
    assert [toleration["key"] for toleration in pod["tolerations"]] == ["work", "nvidia.com/gpu"]
    assert "nvidia" not in json.dumps(rendered("defaults"))


def test_the_ingress_exposes_only_the_webhook():
    [rule] = of_kind("everything", "Ingress")["receiver"]["spec"]["rules"]

    assert [path["path"] for path in rule["http"]["paths"]] == ["/webhook"]


def test_the_autoscaler_reads_a_metric_that_exists_and_is_scraped(database):
    [trigger] = of_kind("everything", "ScaledObject")["worker"]["spec"]["triggers"]
    [monitor] = of_kind("everything", "ServiceMonitor").values()
    services = of_kind("everything", "Service")
    name, queue = re.match(r'max\((\w+)\{queue="(\w+)"', trigger["metadata"]["query"]).groups()

    samples = [s for family in Backlog(Jobs(database)).collect() for s in family.samples]
    assert (name, {"queue": queue}) in [(sample.name, sample.labels) for sample in samples]
    assert f'service="{services["scheduler"]["metadata"]["name"]}"' in trigger["metadata"]["query"]
    ports = {port["name"] for service in services.values() for port in service["spec"]["ports"]}
    assert {endpoint["port"] for endpoint in monitor["spec"]["endpoints"]} == ports
    assert "replicas" not in of_kind("everything", "StatefulSet")["worker"]["spec"]


@pytest.mark.parametrize(
    ("values", "said"),
    [
        ({"worker": {"gpu": {"enable": True}}}, "enable"),
        ({"receiver": {"replicas": 0}}, "replicas"),
        ({"ingress": {"enabled": True}}, "ingress.host"),
        ({"worker": {"autoscaling": {"enabled": True}}}, "prometheusUrl"),
    ],
)
def test_a_mistake_in_the_values_is_named(values, said):
    done = helm("template", "test", values=values)

    assert (done.returncode, said in done.stderr) == (1, True)


def test_the_chart_names_this_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]

    assert containers("defaults")["receiver"]["image"].endswith(f":{version}-receiver")
