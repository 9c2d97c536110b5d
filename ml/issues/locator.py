"""From a report to ranked files: retrieve, rerank, calibrate and explain."""

from collections.abc import Callable, Sequence
from pathlib import Path

import torch

from ml.issues.config import SgAttentionConfig
from ml.issues.earlier import FixedIssue
from ml.issues.excerpts import Place, excerpts_of, text_vectors
from ml.issues.explanations import explain
from ml.issues.index import SearchIndex
from ml.issues.report import Report
from ml.issues.results import RankedFile, Symbol
from ml.issues.retrieval import FEATURES, Candidate, retrieve
from ml.issues.sgattention import Query, SgAttention, log_probabilities
from ml.neural.devices import choose_device
from ml.neural.encoder import TextEncoder
from ml.neural.weights import SHIPPED, loading, open_card, restore

_SYMBOLS = 3


class Locator:
    def __init__(
        self, folder: Path | None = None, device: str = "auto", base: str | None = None
    ) -> None:
        folder = folder or SHIPPED
        with loading(f"sgAttention from {folder}"):
            card, base_model, table = open_card(folder, "sgattention", base, FEATURES)
            self.config = SgAttentionConfig(**card["config"])
            self.scale, self.shift = card["calibration"]["scale"], card["calibration"]["shift"]
            self.model = SgAttention(self.config, table)
            restore(self.model, folder, "sgattention")
            self.encoder = TextEncoder(base_model, choose_device(device))
            self.model.to(self.encoder.device)

    @torch.inference_mode()
    def rank(
        self,
        index: SearchIndex,
        commit: str,
        report: Report,
        ignores: Callable[[str], bool] = lambda path: False,
        earlier: Sequence[FixedIssue] = (),
    ) -> list[RankedFile]:
        """Every source file at a commit, likeliest first."""
        pool, config = retrieve(index, commit, report, ignores), self.config
        if not pool.candidates:
            return []
        order = self.model.ranker.order(pool.features)
        candidates = [pool.candidates[number] for number in order]
        places = [Place(*candidate.place) for candidate in candidates[: config.reranked]]
        [vector] = text_vectors([report.text], config.report_tokens, index.cache, self.encoder)
        query = Query(
            pool.features[order], vector, excerpts_of(places, index, self.encoder, config)
        )
        [logits] = self.model([query])
        probabilities = log_probabilities(logits, self.scale, self.shift)[:-1].exp().tolist()
        ranked = [
            RankedFile(c.file.path, probability, _symbols(c), explain(c, report, pool))
            for c, probability in zip(candidates, probabilities, strict=True)
        ]
        ranked.sort(key=lambda file: -file.probability)
        return ranked + [RankedFile(path, 0.0, [], []) for path in pool.rest]


def _symbols(candidate: Candidate) -> list[Symbol]:
    lines: dict[str, int] = {}
    for unit in candidate.matching_functions:
        lines.setdefault(unit.name, unit.line)  # overloads are named once
    return [Symbol(name, line) for name, line in lines.items()][:_SYMBOLS]
