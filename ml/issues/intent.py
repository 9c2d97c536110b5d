"""Whether an issue reports a problem in the code at all. A question matches files just as well."""

import re

from ml.issues.report import Report, terms_in

_LEAST_TERMS = 3  # of the reporter's own; fewer say too little to act on, whatever they match

_QUESTION_TITLE = re.compile(
    r"^\W*(question|q|help( wanted| needed)?|support|usage|pregunta|frage)\s*[]):-]"
    r"|^(\[[^]]{1,30}\] ?)?((a |quick )?questions? (about|on|regarding)|need help"
    r"|how (to|do|does|can|should|would|is|are)|(is|are) there|is it possible|what (is|are|does)"
    r"|best (way|practice)"
    r"|what's|(can|could|should|do) (i|we)|where (is|are|can|do)|any (way|plans?|examples?))\b"
    r"|[?\uff1f]\W*$|如何|怎么|怎样|请问",
    re.IGNORECASE,
)
_QUESTION_BODY = re.compile(
    r"\b(how (do|can|should|would) (i|we|one)|is there an?y? way|is it possible to"
    r"|what is the (best|right|recommended) way|i have a question)\b",
    re.IGNORECASE,
)
_FAULT = re.compile(
    r"\b(bugs?|fail\w*|crash\w*|broken?|breaks|wrong\w*|incorrect\w*|regression|unexpected\w*"
    r"|leak\w*|hangs?|missing|ignor(es|ed)|\w*errors?|\w*exception|npe|not|cannot|\w+n't)\b",
    re.IGNORECASE,
)
_SALES_TALK = re.compile(
    r"\b((buy|order|call|book|download|join) now|click here|(best|lowest) prices?|limited offer"
    r"|(earn|make) (money|\$)|free (download|gift|trial|spins)|(contact|message) (us|me) on"
    r"|(customer care|helpline|support) number|visit our (web)?site|\d+% off)",
    re.IGNORECASE,
)


def is_worth_answering(report: Report) -> bool:
    """False for an empty report or template, a question and an advertisement."""
    if report.frames:
        return True
    prose = f"{report.title}\n{report.sections.prose}"
    if len(terms_in(f"{prose}\n{report.sections.code}")) < _LEAST_TERMS:
        return False
    is_question = (_QUESTION_TITLE.search(report.title) and not _FAULT.search(report.title)) or (
        _QUESTION_BODY.search(prose) and not _FAULT.search(report.text)
    )
    return not is_question and len({m[0].lower() for m in _SALES_TALK.finditer(prose)}) < 2
