"""Naming a suspected slip, and the facts behind it that a reader can check."""

from collections.abc import Iterator

from ml.reasons import Code, Reason
from ml.slips.kinds import Choice, Slip
from ml.slips.reader import Located, Reader
from ml.slips.sites import Site
from ml.syntax.source import Source

_OPENINGS = {
    Slip.FLIPPED_COMPARISON: "The comparison may be flipped",
    Slip.FLIPPED_LOGIC: "The boolean operator may be flipped",
    Slip.LOST_NEGATION: "A negation may be missing",
    Slip.STRAY_NEGATION: "There may be one negation too many",
    Slip.OVERWRITE: "This may overwrite what it should update",
    Slip.WRONG_UPDATE: "The assignment operator may be wrong",
    Slip.SWAPPED_ARGUMENTS: "Two arguments may be swapped",
    Slip.WRONG_VARIABLE: "This may be the wrong variable",
    Slip.HALF_RENAMED_COPY: "This copy may be half renamed",
    **dict.fromkeys(
        [Slip.WRONG_BOUNDARY, Slip.WRONG_NUMBER, Slip.LOST_OFFSET, Slip.STRAY_OFFSET],
        "This may be off by one",
    ),
}


def _code(text: bytes) -> Code:
    return Code(text.strip().decode(errors="replace"))


def explain_slip(source: Source, site: Site, option: int) -> tuple[list[Reason], Reason]:
    """The suspect token and any supporting facts; and what to check."""
    reader, code = Reader(source), source.code
    located = reader.locate(site)
    assert located is not None
    before = after = b""  # an option that may be empty is shown with its operand
    if site.choice is Choice.NEGATION:
        after = code[site.end : site.subject].partition(b"\n")[0]
    elif site.choice is Choice.OFFSET:
        before = code[site.operand_start : site.start].rpartition(b"\n")[2]
    written, meant = (_code(before + site.options[n] + after) for n in (0, option))
    opening = f"{_OPENINGS[site.slip(option)]}: "
    named = (opening, written, " stands where ", meant, " would be more usual.")
    advice = ("Check whether the line should read ", _code(site.rewrite(code, option)), ".")
    return [named, *_facts(reader, located, site.options[option])], advice


def _facts(reader: Reader, located: Located, meant: bytes) -> Iterator[Reason]:
    site, call = located.site, located.call
    if site.choice is Choice.VARIABLE:
        yield from _of_variables(reader, located, meant)
    elif site.choice is Choice.ASSIGNMENT and site.options[0] == b"=":
        yield from _of_overwriting(reader, located)
    elif site.choice is Choice.RENAMING and site.support < 0:
        yield (f"Line {site.sibling + 1} has the same shape, and other names differ between them.",)
    if site.choice in (Choice.ORDER, Choice.VARIABLE):
        first, own = [meant.partition(b",")[0].strip()], slice(call.position, call.position + 1)
        if parameters := next((names for names in call.signatures if names[own] == first), None):
            takes = _code(b", ".join(parameters))
            yield ("The ", _code(call.callee), " defined in this file takes ", takes, ".")


def _line_of(reader: Reader, located: Located, statement: int) -> int:
    return reader.source.line_at(located.scope.statements[statement].start_byte) + 1


def _of_variables(reader: Reader, located: Located, meant: bytes) -> Iterator[Reason]:
    written, place = located.site.options[0], located.place
    own, other = (located.scope.use(place, name) for name in (written, meant))
    if not own.reaching_writes and not own.written_here:
        yield ("No assignment to ", _code(written), " in this function reaches this line.")
    if own.known_null:
        yield ("A condition above has just found ", _code(written), " to be null or empty.")
    is_read_here = meant in reader.stream.tokens[place.cuts[0] : place.cuts[1]]
    if other.reaching_writes and not other.other_readers and not is_read_here:
        line = _line_of(reader, located, other.writer)
        origin = "is a parameter" if other.is_parameter else f"is set on line {line}"
        yield (_code(meant), f" {origin}, and that value is never read.")


def _of_overwriting(reader: Reader, located: Located) -> Iterator[Reason]:
    use = located.scope.use(located.place, located.subject)
    if use.reaching_writes and use.written_before_loop:
        start, loop = (_line_of(reader, located, n) for n in (use.writer, located.place.loop))
        fact = f" is set on line {start}, and each pass of the loop on line {loop} replaces it."
        yield (_code(located.subject.lstrip(b".")), fact)
