import random
from dataclasses import replace

import numpy as np
import pytest
import torch

from bot.settings import Settings
from ml.errors import ModelError
from ml.git.diffs import FileDiff
from ml.lines import bugsplorer, remembering
from ml.lines.bugsplorer import Bugsplorer, LineEncoder
from ml.lines.config import PRESETS
from ml.lines.ranges import MAX_RANGE, merge_lines
from ml.lines.rows import FEATURES, standing_rows
from ml.lines.scorer import LineScorer
from ml.lines.windows import Batch, Windows
from ml.neural.base import Tokens
from ml.syntax.source import parse
from tests.support import shop


def rows_of(text):
    source = parse("a.py", text.encode())
    return standing_rows(source, FileDiff("a.py", "a.py"), range(len(source.lines)), None)


def logits(scorer, files):
    ends = np.cumsum([len(rows.texts) for rows in files])
    return np.split(scorer.logits(scorer.table(files)), ends[:-1])


@pytest.mark.parametrize("preset", PRESETS)
def test_windows_overlap_and_score_every_row_once(preset):
    config = PRESETS[preset]
    step = config.window - config.overlap
    sizes = np.array([0, 1, config.overlap, step, config.window, config.window + 1, 2 * step, 1500])
    files = np.repeat(np.arange(len(sizes)), sizes)

    windows = Windows.over(sizes, config)
    rows, own = windows.rows(np.arange(len(windows.starts)))

    assert rows[own].tolist() == list(range(sizes.sum()))
    assert windows.lengths.max() == config.window
    assert (files[windows.starts] == files[windows.starts + windows.lengths - 1]).all()
    assert windows.starts[-2] + windows.lengths[-2] - windows.starts[-1] == config.overlap


def test_the_paper_preset_has_the_papers_size_and_learns_from_every_layer():
    model = Bugsplorer(PRESETS["paper"], torch.randn(20, 768))
    tokens, zeros = Tokens(np.arange(19, dtype=np.int32), np.array([16, 3])), np.zeros(3, int)
    features = np.ones((3, len(FEATURES)), np.float32)

    logits = model(Batch(tokens, np.array([0, 1, 0]), zeros, zeros, features, np.array([3])))
    logits.sum().backward()

    assert logits.shape == (3,)
    idle = {name.split(".")[0] for name, p in model.named_parameters() if p.grad is None}
    assert idle == {"slip_head"}
    for encoder in (model.line_encoder.encoder, model.line_classifier):  # six of RoBERTa's layers
        assert sum(parameter.numel() for parameter in encoder.parameters()) == 6 * 7_087_872


def test_a_file_scores_the_same_whatever_shares_its_batch(scorer):
    retry, long = rows_of(shop.RETRY), rows_of(shop.INVOICE * 200)

    [alone], (_, together) = logits(scorer, [retry]), logits(scorer, [long, retry])

    np.testing.assert_allclose(together, alone, atol=0.02 if torch.cuda.is_available() else 1e-4)


def test_a_line_is_read_with_its_neighbours(scorer):
    rows = rows_of(shop.RETRY)
    other = replace(rows, texts=["while index < len(buffer) - 1:", *rows.texts[1:]])

    before, after = logits(scorer, [rows, other])

    assert (np.abs(before - after) > 1e-4).all()


def test_bf16_stays_close_to_fp32(monkeypatch):
    rows, results = rows_of(shop.RETRY + shop.INVOICE), []
    for bf16 in (False, True):
        as_on_a_gpu = torch.autocast("cpu", torch.bfloat16, enabled=bf16)
        monkeypatch.setattr(bugsplorer, "fast_precision", lambda device, cast=as_on_a_gpu: cast)
        results += logits(LineScorer(*Settings().model_source), [rows])  # it remembers none

    assert 0 < np.abs(results[0] - results[1]).max() < 0.05


def test_scoring_leaves_no_compiled_kernels_on_the_heap(scorer, capfd):
    with torch.backends.mkldnn.verbose(torch.backends.mkldnn.VERBOSE_ON):
        logits(scorer, [rows_of(shop.INVOICE * 3)])
        scorer.slips.find(parse("a.py", shop.RETRY.encode()), np.arange(5))
        while_scoring = capfd.readouterr().out
        torch.nn.functional.gelu(torch.ones(7, 7))

    assert ("eltwise" in while_scoring, "eltwise" in capfd.readouterr().out) == (False, True)


@torch.inference_mode()
def test_a_remembered_line_has_the_vector_that_it_would_be_given(monkeypatch):
    monkeypatch.setattr(remembering, "_CAPACITY", 12)
    chance, encoder = np.random.default_rng(0), LineEncoder(PRESETS["compact"], torch.randn(3, 8))
    memory, encoded = remembering.Remembering(encoder.eval(), 64), []
    encoder.register_forward_hook(lambda _, given, vectors: encoded.append(len(vectors)))

    for _ in range(50):
        lengths = chance.integers(1, 4, 5)
        tokens = Tokens(chance.integers(3, size=lengths.sum(), dtype=np.int32), lengths)
        torch.testing.assert_close(memory(tokens), encoder.forward(tokens))

    assert 39 < sum(encoded) < 230  # it forgets some of the 39 lines, and recalls some of the 250


def test_ranges_cover_every_line_and_keep_to_their_limits():
    chance = random.Random(4)
    for _ in range(200):
        lines = np.array(sorted(chance.sample(range(90), chance.randrange(1, 60))))
        groups = lines // chance.randrange(5, 90)
        scores = np.array([chance.uniform(0.3, 1) for _ in lines])

        ranges = list(merge_lines(lines, groups, scores))

        assert sorted(line for part in ranges for line in lines[part]) == lines.tolist()
        assert all(np.ptp(lines[part]) < MAX_RANGE and np.ptp(groups[part]) == 0 for part in ranges)


def test_the_densest_stretch_of_a_long_hunk_stays_in_one_range():
    scores = np.where((np.arange(50) >= 22) & (np.arange(50) < 37), 0.1, 0.01)

    ranges = list(merge_lines(np.arange(50), np.zeros(50, int), scores))

    assert ranges[0] == slice(22, 37)


def test_a_batch_that_exhausts_the_gpu_is_halved_until_it_fits(scorer, monkeypatch):
    files, forward = [rows_of(shop.RETRY), rows_of(shop.INVOICE)] * 4, Bugsplorer.forward
    expected, room = np.concatenate(logits(scorer, files)), 3

    def cramped(model, batch):
        if len(batch.window_lengths) > room:
            raise torch.OutOfMemoryError
        return forward(model, batch)

    monkeypatch.setattr(Bugsplorer, "forward", cramped)

    np.testing.assert_allclose(np.concatenate(logits(scorer, files)), expected, atol=0.02)
    room = 0
    with pytest.raises(ModelError, match="too little free memory"):
        logits(scorer, files)
