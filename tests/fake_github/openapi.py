"""Checking the fake's traffic against GitHub's API description."""

import json
from functools import cache
from pathlib import Path

from openapi_schema_validator import OAS30Validator

VARIABLE = "RISKLINE_TEST_OPENAPI"


@cache
def load(path):
    return Description(json.loads(Path(path).read_text()))


class Description:
    def __init__(self, document):
        self.document = document

    def _follow(self, node):
        if "$ref" not in node:
            return node
        *_, section, name = node["$ref"].split("/")
        return self.document["components"][section][name]

    def _problems(self, holder, value):
        schema = (
            self._follow(holder).get("content", {}).get("application/json", {}).get("schema", {})
        )
        validator = OAS30Validator({**schema, "components": self.document["components"]})
        return [
            f"{error.json_path}: {error.message[:200]}" for error in validator.iter_errors(value)
        ]

    def request_problems(self, method, path, query, body):
        operation = self.document["paths"][path][method.lower()]
        known = {self._follow(parameter)["name"] for parameter in operation.get("parameters", [])}
        unknown = [f"unknown parameter {name}" for name in query if name not in known]
        return unknown + self._problems(operation.get("requestBody", {}), body)

    def response_problems(self, method, path, status, body):
        responses = self.document["paths"][path][method.lower()]["responses"]
        if str(status) in responses:
            return self._problems(responses[str(status)], body)
        return [f"unlisted status {status}"] if status < 300 else []  # most errors are unlisted
