"""From a report to ranked files: retrieve, rerank, calibrate and explain."""

from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from torch import Tensor, nn

from ml.issues.config import SgAttentionConfig, without
from ml.issues.earlier import FixedIssue
from ml.issues.excerpts import excerpts_of, text_vectors
from ml.issues.explanations import explain
from ml.issues.features import FEATURES, Features
from ml.issues.index import Place, SearchIndex
from ml.issues.ranker import RetrievalRanker, log_probabilities
from ml.issues.report import Report
from ml.issues.results import RankedFile, Symbol
from ml.issues.retrieval import Candidate, Pool, retrieve
from ml.issues.sgattention import Query, SgAttention
from ml.issues.terms import Numbers
from ml.neural.cards import SHIPPED, loading, open_card
from ml.neural.devices import choose_device, packed_inference
from ml.neural.encoder import TextEncoder
from ml.neural.weights import restore, trained_table

FULL = "full_model"
RETRIEVAL = "retrieval_alone"

_SYMBOLS = 3


class IssueModel(nn.Module):
    """All that the weights file holds. Ablations are kept so that they can be measured again."""

    def __init__(self, config: SgAttentionConfig, table: Tensor, ablations: Sequence[str]) -> None:
        super().__init__()
        self.config, self.ranker = config, RetrievalRanker()
        configs = {FULL: config, **{name: without(config, name) for name in ablations}}
        self.rerankers = nn.ModuleDict({n: SgAttention(c, table) for n, c in configs.items()})

    def query(
        self,
        text: str,
        places: Sequence[Place],
        features: Features,
        index: SearchIndex,
        encoder: TextEncoder,
    ) -> tuple[Numbers, Query]:
        """The ranker's order of a pool, and what sgAttention reads of the pool in that order."""
        order, logits = self.ranker.rank(features)
        first = [places[number] for number in order[: self.config.reranked]]
        [vector] = text_vectors([text], self.config.report_tokens, index.cache, encoder)
        excerpts = excerpts_of(first, index, encoder, self.config)
        return order, Query(features.reordered(order), logits, vector, excerpts)


class Locator:
    def __init__(
        self, folder: Path | None = None, device: str = "auto", base: str | None = None
    ) -> None:
        folder = folder or SHIPPED
        with loading(f"sgAttention from {folder}"):
            card, base_model = open_card(folder, "sgattention", base, FEATURES)
            table = trained_table(card, base_model)
            self.scale, self.shift = card["calibration"]["scale"], card["calibration"]["shift"]
            self.model = IssueModel(SgAttentionConfig(**card["config"]), table, card["ablations"])
            restore(self.model, folder, "sgattention")
            self.encoder = TextEncoder(base_model, choose_device(device))
            self.model.to(self.encoder.device)

    def rank(
        self,
        index: SearchIndex,
        commit: str,
        report: Report,
        ignores: Callable[[str], bool] = lambda path: False,
        earlier: Sequence[FixedIssue] = (),
    ) -> list[RankedFile]:
        """Every source file at a commit, likeliest first."""
        pool = retrieve(index, commit, report, ignores, earlier)
        return self.ranked(index, pool, report) if pool else []

    def ranked(self, index: SearchIndex, pool: Pool, report: Report) -> list[RankedFile]:
        return self.rerank(index, pool, report, [FULL])[FULL]

    @torch.inference_mode()
    def rerank(
        self, index: SearchIndex, pool: Pool, report: Report, variants: Sequence[str]
    ) -> dict[str, list[RankedFile]]:
        """By each variant of the model. Only the full one's probabilities are calibrated."""
        places = [candidate.place for candidate in pool.candidates]
        order, query = self.model.query(report.text, places, pool.features, index, self.encoder)
        described = [
            (c.file.path, _symbols(c), explain(c, report, pool))
            for c in (pool.candidates[number] for number in order)
        ]
        rest = [RankedFile(path, 0.0, [], []) for path in pool.rest]
        rankings = {}
        for name in variants:
            with packed_inference():
                [logits] = (
                    [query.logits] if name == RETRIEVAL else self.model.rerankers[name]([query])
                )
            chances = log_probabilities(logits, self.scale, self.shift)[:-1].exp().tolist()
            ranked = (
                RankedFile(path, chance, symbols, reasons)
                for (path, symbols, reasons), chance in zip(described, chances, strict=True)
            )
            rankings[name] = sorted(ranked, key=lambda file: -file.probability) + rest
        return rankings


def _symbols(candidate: Candidate) -> list[Symbol]:
    lines: dict[str, int] = {}
    for unit in candidate.matching_functions:
        lines.setdefault(unit.name, unit.line)  # overloads are named once
    return [Symbol(name, line) for name, line in lines.items()][:_SYMBOLS]
