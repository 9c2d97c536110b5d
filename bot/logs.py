"""One line for each event, on standard error."""

import logging
import sys

import structlog


def start_logging() -> None:
    logging.getLogger("httpx").setLevel(logging.WARNING)
    # Plain tracebacks: the rich ones print local variables, and some of those are tokens.
    renderer = structlog.dev.ConsoleRenderer(
        colors=sys.stderr.isatty(), exception_formatter=structlog.dev.plain_traceback
    )
    structlog.configure(
        processors=[
            structlog.contextvars.merge_contextvars,
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper("iso"),
            renderer,
        ],
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
    )
