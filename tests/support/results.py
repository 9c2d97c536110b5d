"""Reading a review's result."""

import numpy as np

from ml.lines.results import Rules
from ml.reasons import plain

LOUD = Rules(threshold=lambda path: 0.0, max_comments=25)


def lines_of(result):
    return {file.path: file.lines.tolist() for file in result.files}


def scores_of(result):
    return np.concatenate([file.scores for file in result.files])


def reasons_of(result):
    return {plain(reason) for finding in result.findings for reason in finding.reasons}
