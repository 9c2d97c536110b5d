"""The kinds of slip. A site offers a choice; a slip is one option written for another."""

from enum import IntEnum


class Choice(IntEnum):
    COMPARISON = 0
    LOGIC = 1
    NEGATION = 2
    ASSIGNMENT = 3
    NUMBER = 4
    OFFSET = 5
    ORDER = 6
    VARIABLE = 7
    RENAMING = 8


class Slip(IntEnum):
    FLIPPED_COMPARISON = 0
    FLIPPED_LOGIC = 1
    LOST_NEGATION = 2
    STRAY_NEGATION = 3
    OVERWRITE = 4
    WRONG_UPDATE = 5
    WRONG_BOUNDARY = 6
    WRONG_NUMBER = 7
    LOST_OFFSET = 8
    STRAY_OFFSET = 9
    SWAPPED_ARGUMENTS = 10
    WRONG_VARIABLE = 11
    HALF_RENAMED_COPY = 12


_ONE_WAY = {
    Choice.LOGIC: Slip.FLIPPED_LOGIC,
    Choice.NUMBER: Slip.WRONG_NUMBER,
    Choice.ORDER: Slip.SWAPPED_ARGUMENTS,
    Choice.VARIABLE: Slip.WRONG_VARIABLE,
    Choice.RENAMING: Slip.HALF_RENAMED_COPY,
}


def slip_of(choice: Choice, written: bytes, meant: bytes) -> Slip:
    match choice:
        case Choice.COMPARISON:
            same_way = written[:1] == meant[:1] and written[:1] in b"<>"
            return Slip.WRONG_BOUNDARY if same_way else Slip.FLIPPED_COMPARISON
        case Choice.NEGATION:
            return Slip.STRAY_NEGATION if written else Slip.LOST_NEGATION
        case Choice.ASSIGNMENT:
            return Slip.OVERWRITE if written == b"=" else Slip.WRONG_UPDATE
        case Choice.OFFSET:
            return Slip.STRAY_OFFSET if written else Slip.LOST_OFFSET
    return _ONE_WAY[choice]
