"""What the Dockerfile and the compose file ask of the product. .ci/images.py runs the stages."""

import json
import os
import re
import subprocess
from pathlib import Path

from dockerfile_parse import DockerfileParser

from tests.support.needs import program

ROOT = Path(__file__).parents[2]
DOCKERFILE = DockerfileParser(str(ROOT))


def test_the_product_accepts_the_images_commands_and_variables(accepted):
    steps = list(zip(DOCKERFILE.structure, DOCKERFILE.context_structure, strict=True))
    variables = {name: value for _, context in steps for name, value in context.envs.items()}
    commands = [json.loads(step["value"]) for step, _ in steps if step["instruction"] == "CMD"]

    assert len(commands) == 2
    for command in commands:
        assert accepted(command, variables)[1].base_model


def test_the_one_outside_image_is_pinned_by_digest():
    stages = re.findall(r"(?m)^FROM \S+ AS (\S+)$", DOCKERFILE.content)
    [image] = set(DOCKERFILE.parent_images) - set(stages)

    assert "@sha256:" in image


def test_compose_reads_the_file_and_the_product_accepts_what_it_says(accepted):
    done = subprocess.run(
        [program("docker-compose"), "config", "--format", "json"],
        cwd=ROOT,
        env=os.environ | {"POSTGRES_PASSWORD": "hush"},
        capture_output=True,
        check=True,
    )

    services = json.loads(done.stdout)["services"]
    for name in ("receiver", "worker"):
        options, settings = accepted(services[name]["command"], services[name]["environment"])
        assert ":hush@postgres/" in settings.database_url.get_secret_value()
        assert f":{options['port']}/" in services[name]["healthcheck"]["test"][-1]
        assert f" AS {services[name]['build']['target']}\n" in DOCKERFILE.content
    published = [port for service in services.values() for port in service.get("ports", [])]
    assert [port["host_ip"] for port in published] == ["127.0.0.1"]
