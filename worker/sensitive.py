"""Issues for which nobody should be pointed at a file in public."""

import re

from bot.github.objects import Issue
from bot.repo_config import TriageConfig

_ALARM = re.compile(
    r"\b(cve-\d{4}-\d+|ghsa(-\w{4}){3}|cwe-\d+|vulnerab\w+|exploit(s|ed|able)?|attackers?"
    r"|xss|csrf|ssrf|xxe|rce|redos|denial.of.service|(remote|arbitrary) code execution"
    r"|(sql|command|code|shell|template|header|ldap) injection|(path|directory) traversal"
    r"|privilege escalation|auth\w* bypass|cross.site (scripting|request)"
    r"|security (issue|bug|flaw|hole|risk|problem|advisory|report|concern)s?)\b",
    re.IGNORECASE,
)
_SECURITY = re.compile(r"\b(security|vulnerability)\b", re.IGNORECASE)
# What an issue template adds, such as "[x] This is not a security issue".
_TEMPLATE = re.compile(
    r"<!--.*?(-->|\Z)|^[-*] \[ \][^\n]*|^[-*] \[x\][^\n]*\bnot\b[^\n]*", re.I | re.S | re.M
)


def is_labelled_sensitive(issue: Issue, config: TriageConfig) -> bool:
    """`security` also stands for labels like `type: security`."""
    alike = (_SECURITY.search(label.name) for label in issue.labels)
    return issue.has_label(config.skip_labels) or ("security" in config.skip_labels and any(alike))


def reads_as_sensitive(issue: Issue) -> bool:
    """A report arrives before anyone has labelled it. A false alarm costs only a suggestion."""
    body = _TEMPLATE.sub("", issue.body or "")
    return bool(_SECURITY.search(issue.title) or _ALARM.search(f"{issue.title}\n{body}"))
