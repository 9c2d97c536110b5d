"""Bugsplorer's network alone, untrained, on full windows of 512 lines of 16 tokens."""

import time
from contextlib import nullcontext
from unittest.mock import patch

import numpy as np
import torch

from bot.settings import Settings
from ml.lines.bugsplorer import Bugsplorer
from ml.lines.config import PRESETS
from ml.lines.rows import FEATURES
from ml.lines.windows import Table, Windows
from ml.neural import devices
from ml.neural.base import Tokens

WINDOW, TOKENS, VOCABULARY = 512, 16, 50_000


def device():
    return devices.choose_device(Settings().device)


def seconds_a_window(preset, where, windows=1):
    config, rows = PRESETS[preset], windows * WINDOW
    model = Bugsplorer(config, torch.randn(VOCABULARY, config.width)).eval().to(where)

    def table(files, rows):
        ids, zeros = np.random.default_rng(0).integers(VOCABULARY, size=rows * TOKENS), [0] * rows
        return Table(
            Tokens(ids, np.full(rows, TOKENS)),
            *map(np.array, (range(rows), zeros, zeros)),
            np.zeros((rows, len(FEATURES)), np.float32),
            Windows.over(np.full(files, rows // files), config),
        )

    whole = table(windows, rows)
    model.logits(whole if windows > 1 else table(1, 32))  # the first call sets much up
    started = time.monotonic()
    model.logits(whole)
    return (time.monotonic() - started) / windows


def paper_lines_a_second():
    """As published: in fp32, with every line padded. On the CPU, with all its cores."""
    # Its shapes do repeat, so it keeps oneDNN.
    with patch.object(devices.mkldnn, "flags", return_value=nullcontext()):
        return WINDOW / seconds_a_window("paper", torch.device("cpu"))
