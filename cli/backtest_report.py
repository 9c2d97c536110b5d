"""A backtest's record as text, as JSON, and as one page that needs no other file."""

import re
from dataclasses import asdict, replace
from datetime import UTC, datetime
from importlib.resources import files

from bot.web.templating import templates_of
from cli import as_text
from ml.git.repository import Repository
from ml.lines.record import ENOUGH, QUIET, Rate, Record
from ml.reasons import Code, CommitLink, counted, plain
from ml.text import printable

# Whatever stands before an @ may be a secret, and is never kept.
_REMOTE = re.compile(
    r"(?:https?://|ssh://)?(?:[^/]*@)?([\w-]+(?:\.[\w-]+)+)[:/]([\w.-]+/[\w.-]+?)(?:\.git)?/?"
)


def _of(rate: Rate) -> str:
    return f"{rate.share:.0%} ({rate.hits:,} of {rate.total:,})" if rate.total else "none"


def _day(time: int) -> str:
    return datetime.fromtimestamp(time, UTC).date().isoformat()


class Report:
    def __init__(self, record: Record, repository: Repository) -> None:
        self.record = record
        origin = repository.run("config", "--default=", "remote.origin.url").decode(
            errors="replace"
        )
        remote = _REMOTE.fullmatch(origin.strip())
        self.name = remote[2] if remote else repository.root.name
        self.address = f"https://{remote[1]}/{remote[2]}" if remote else None

    def _link(self, sha: str) -> str | None:
        return self.address and f"{self.address}/commit/{sha}"

    @property
    def scope(self) -> str:
        record, judged = self.record, self.record.current.changes.total
        return (
            f"Replayed {counted(record.commits, 'commit')}. Of those that add product code, "
            f"{judged:,} are a year old and can be judged. {record.recent.total:,} are too recent, "
            f"and {record.recent.hits:,} of these would have had a comment."
        )

    @property
    def figures(self) -> list[tuple[str, str]]:
        record, current = self.record, self.record.current
        rankings = " against ".join(f"{ranking.auc:.2f}" for ranking in record.rankings.values())
        return [
            ("Changes with a comment", _of(current.changes)),
            (
                "Comments for each change",
                f"{current.comments.total / max(current.changes.total, 1):.2f}",
            ),
            ("Comments whose lines were later fixed", _of(current.comments)),
            ("As many ranges, chosen by line length", _of(record.longest_ranges)),
            ("Any range of added code", _of(record.any_range)),
            ("Added lines later fixed", f"{record.lines.share:.1%}"),
            ("AUC of lines, against line length", rankings or "none"),
            ("Comments on slips, later fixed", _of(record.slips)),
        ]

    @property
    def table(self) -> list[tuple[str, ...]]:
        return [
            (
                "Threshold",
                "Changes with a comment",
                "Comments",
                "Stated",
                "Later fixed",
                "95% interval",
            ),
            *(
                (
                    f"{setting.threshold:g}",
                    f"{setting.changes.share:.1%}",
                    f"{setting.comments.total:,}",
                    f"{setting.stated:.0%}",
                    f"{setting.comments.share:.0%}",
                    "{:.0%} to {:.0%}".format(*setting.comments.interval),
                )
                for setting in self.record.table
            ),
        ]

    @property
    def advice(self) -> str:
        if (threshold := self.record.recommended) is None:
            return (
                f"No threshold is recommended: none that comments on at most {QUIET:.0%} of "
                f"changes has {ENOUGH} judged comments and clearly beats any range."
            )
        return (
            f"Recommended: review.threshold {threshold:g}. Of those that comment on at most "
            f"{QUIET:.0%} of changes, it has the best record that chance does not explain."
        )

    def show(self) -> None:
        as_text.say((self.scope, "bold"))
        if not self.record.current.changes.total:
            return
        as_text.table([("With the current settings", ""), *self.figures])
        as_text.table(self.table)
        as_text.say(self.advice)
        for commit, finding, fix in self.record.examples[:5]:
            as_text.say()
            as_text.say((finding.place, "bold cyan"), f" in {CommitLink(commit.sha, commit.title)}")
            as_text.say("   - ", plain(finding.reasons[0]))
            as_text.say(f"   Fixed on {_day(fix.time)} by {CommitLink(fix.sha, fix.title)}")
            if link := self._link(fix.sha):
                as_text.say((f"   {link}", "dim"))

    def as_json(self) -> dict[str, object]:
        examples = [
            {
                "commit": commit.sha,
                "path": finding.path,
                "start_line": finding.start_line,
                "end_line": finding.end_line,
                "fix": fix.sha,
            }
            for commit, finding, fix in self.record.examples
        ]
        return asdict(replace(self.record, examples=[])) | {"examples": examples}

    def as_html(self) -> str:
        environment = templates_of("cli")
        environment.filters.update(printable=printable, day=_day, link=self._link)
        environment.tests.update(
            code=lambda part: isinstance(part, Code), commit=lambda p: isinstance(p, CommitLink)
        )
        style = files("bot.web").joinpath("static/style.css").read_text()
        return environment.get_template("backtest.html").render(report=self, style=style)
