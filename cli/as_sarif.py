"""Results as SARIF 2.1.0, for code scanning and for editors."""

import hashlib
import json
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from urllib.parse import quote

from cli.verdicts import RULES, Level, Verdict
from ml.lines.results import Result
from ml.text import printable

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_LEVELS = {Level.LISTED: "note", Level.MARKED: "warning", Level.FAILING: "error"}


def log(result: Result, verdicts: Sequence[Verdict]) -> dict[str, object]:
    rules = [
        {
            "id": kind,
            "shortDescription": {"text": rule.title},
            "fullDescription": {"text": rule.meaning},
            "help": {"text": f"{rule.meaning} This is an estimate, not a defect found."},
            "defaultConfiguration": {"level": "note"},
        }
        for kind, rule in RULES.items()
    ]
    skipped = [
        {"level": "note", "message": _message(f"Skipped {file.path}: {file.reason}")}
        for file in result.skipped
    ]
    run = {
        "tool": {"driver": {"name": "Riskline", "version": version("riskline"), "rules": rules}},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": skipped}],
        "results": list(map(_result, verdicts, _fingerprints(verdicts))),
    }
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _result(verdict: Verdict, fingerprint: str) -> dict[str, object]:
    finding = verdict.finding
    place = {
        "artifactLocation": {"uri": quote(os.fsencode(finding.path)), "uriBaseId": "%SRCROOT%"},
        "region": {"startLine": finding.start_line, "endLine": finding.end_line},
    }
    return {
        "ruleId": finding.kind,
        "level": _LEVELS[verdict.level],
        "message": _message(" ".join(verdict.sentences)),
        "locations": [{"physicalLocation": place}],
        "partialFingerprints": {"risklineCode/v1": fingerprint},
        "properties": {"probability": round(finding.probability, 6)},
    }


def _message(text: str) -> dict[str, str]:
    """Even in plain text, SARIF reads [a](b) as a link and {0} as a placeholder."""
    unlinked = re.sub(r"[\\\[\]]", r"\\\g<0>", printable(text))
    return {"text": unlinked.replace("{", "{{").replace("}", "}}")}


def _fingerprints(verdicts: Sequence[Verdict]) -> Iterator[str]:
    """By file and code, so that they outlast moved lines, new indentation and changed scores."""
    findings = [verdict.finding for verdict in verdicts]
    seen: Counter[str] = Counter()
    names = {}
    for finding in sorted(findings, key=lambda f: f.start_line):  # copies count from the top
        identity = json.dumps([finding.kind, finding.path, "".join("".join(finding.code).split())])
        seen[identity] += 1
        digest = hashlib.sha256(identity.encode()).hexdigest()[:32]
        names[finding.kind, finding.place] = f"{digest}:{seen[identity]}"
    return (names[finding.kind, finding.place] for finding in findings)
