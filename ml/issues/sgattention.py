"""sgAttention (Ma, Du and Li, IJCAI 2023), which reranks what retrieval puts first.

The lexical and report encoders are the frozen base model (see `excerpts`); here their vectors
are only adapted.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from ml.issues.config import SgAttentionConfig
from ml.issues.excerpts import Excerpt
from ml.issues.features import FILE_FEATURES, TERM_FEATURES, Features
from ml.issues.terms import Documents, each_once
from ml.neural.devices import fast_precision
from ml.neural.layers import Encoder, Standardise, TokenEmbedding, tensor_for
from ml.neural.packing import Packing

_ZONES = [TERM_FEATURES.index(zone) for zone in ("title", "opening", "code", "errors", "names")]


@dataclass(frozen=True)
class Query:
    """A report and its pool of candidates, in the retrieval ranker's order."""

    features: Features
    logits: Tensor  # the ranker's
    report: NDArray[np.float32]
    excerpts: Sequence[Excerpt]  # for the first few candidates

    @cached_property
    def overlaps(self) -> NDArray[np.float32]:
        """[statements, zones]: the weight of the words that each shares with the report."""
        statements = Documents([terms for excerpt in self.excerpts for terms in excerpt.terms])
        hashes, terms = self.features.hashes, self.features.terms.astype(np.float32)
        found = statements.search(each_once(hashes.tolist()))
        held = found.table(np.arange(statements.count), found.terms.searchsorted(hashes)) > 0
        return np.log1p(held @ ((terms[:, _ZONES] > 0) * terms[:, [TERM_FEATURES.index("rarity")]]))


class StructureEncoder(nn.Module):
    """Tokens to statements, then statements to one vector, each attending to what it depends on."""

    def __init__(self, config: SgAttentionConfig, token_table: Tensor) -> None:
        super().__init__()
        self.config, size = config, (config.width, config.heads, config.feedforward)
        self.embed = TokenEmbedding(token_table, config.width, config.statement_tokens)
        self.statement_encoder = Encoder(1, *size)
        self.overlap = nn.Linear(len(_ZONES), config.width)
        self.graph_encoder = Encoder(config.graph_layers, *size)
        self.ask = nn.Linear(config.width, config.width)

    def forward(self, excerpts: Sequence[Excerpt], overlaps: Tensor, reports: Tensor) -> Tensor:
        """[excerpts, width]. `overlaps` has a row a statement, and `reports` one an excerpt."""
        ids = np.concatenate([excerpt.statements.ids for excerpt in excerpts])
        tokens = Packing.of(np.concatenate([excerpt.statements.lengths for excerpt in excerpts]))
        with fast_precision(self.embed.table.device):
            x = self.statement_encoder(self.embed(ids, tokens), tokens).float()  # [tokens, width]
        nodes = tokens.unsort([block.amax(dim=1) for block in tokens.blocks(x)])
        if self.config.attentive:
            nodes = 0.3 * nodes + self.overlap(overlaps)

        graphs = Packing.of(np.array([len(excerpt.mask) for excerpt in excerpts]))
        in_order = (excerpts[number].mask for number in graphs.order)
        masks = [tensor_for(self, np.stack(list(islice(in_order, n)))) for n, _ in graphs.groups]
        nodes = nodes.index_select(0, tensor_for(self, graphs.items))
        x = self.graph_encoder(nodes, graphs, masks if self.config.masked else None)

        # With nothing asked, the attention is even, and gives the mean.
        asked = self.ask(reports)[tensor_for(self, graphs.order), None] * self.config.attentive
        pairs = zip(asked.split([n for n, _ in graphs.groups]), graphs.blocks(x), strict=True)
        return graphs.unsort(
            [functional.scaled_dot_product_attention(q, x, x)[:, 0] for q, x in pairs]
        )


class SgAttention(nn.Module):
    def __init__(self, config: SgAttentionConfig, token_table: Tensor) -> None:
        super().__init__()
        self.config, width, base_width = config, config.width, token_table.shape[1]
        self.structure = StructureEncoder(config, token_table) if config.graph else None
        self.standardise = Standardise(len(FILE_FEATURES))
        # Base vectors all point much the same way; what matters is how each differs from that.
        self.centre_code, self.centre_report = Standardise(base_width), Standardise(base_width)
        self.project = nn.Linear(base_width, width)
        self.dropout = nn.Dropout(config.dropout)
        self.head = nn.Sequential(
            nn.Linear(5 * width + 3 + len(FILE_FEATURES), 2 * width),
            nn.BatchNorm1d(2 * width),
            nn.GELU(),
            nn.Dropout(config.dropout),
            nn.Linear(2 * width, width),
            nn.GELU(),
            nn.Linear(width, 1),
        )
        self.direct = nn.Linear(4, 1)  # from the ranker's logit and the likenesses, past the head
        with torch.no_grad():  # so that training starts from the ranker's own order
            self.direct.weight.copy_(torch.tensor([[1.0, 0, 0, 0]]))
            self.direct.bias.zero_()
            self.head.get_parameter("6.weight").zero_()

    def fit_inputs(self, queries: Sequence[Query]) -> None:
        self.standardise.fit(_evidence(queries))
        self.centre_report.fit(np.stack([query.report for query in queries]))
        self.centre_code.fit(np.stack([e.lexical for query in queries for e in query.excerpts]))

    def forward(self, queries: Sequence[Query]) -> list[Tensor]:
        """For each query, a logit for each candidate. Those not reranked keep the ranker's."""
        excerpts = [excerpt for query in queries for excerpt in query.excerpts]
        counts = [len(query.excerpts) for query in queries]
        first = torch.cat([query.logits[: len(query.excerpts)] for query in queries])

        # From here on there is one row for each pair of a report and an excerpt.
        raw_code = tensor_for(self, np.stack([excerpt.lexical for excerpt in excerpts]))
        raw_report = tensor_for(self, np.repeat([query.report for query in queries], counts, 0))
        raw_code = raw_code * self.config.lexical
        code = self.centre_code(raw_code) * self.config.lexical
        report = self.centre_report(raw_report)
        cosine = 30 * (raw_code * raw_report).sum(dim=1)  # scaled so that its spread is about 1
        likeness = torch.stack(
            [
                10 * functional.cosine_similarity(code, report),
                torch.cat([part - part.mean() for part in cosine.split(counts)]),
                torch.cat([part - part.max() for part in cosine.split(counts)]),
            ],
            dim=1,
        )
        code, report = self.project(self.dropout(code)), self.project(self.dropout(report))
        structure = torch.zeros_like(code)
        if self.structure:
            overlaps = tensor_for(self, np.concatenate([query.overlaps for query in queries]))
            structure = self.structure(excerpts, overlaps, report)
        vectors = torch.cat([structure, code, report, structure * report, code * report], dim=1)
        evidence = self.standardise(tensor_for(self, _evidence(queries)))
        fused = self.head(torch.cat([self.dropout(vectors), likeness, evidence], dim=1))
        logits = (fused + self.direct(torch.cat([first[:, None], likeness], dim=1))).squeeze(1)
        return [
            torch.cat([reranked, query.logits[len(reranked) :]])
            for reranked, query in zip(logits.split(counts), queries, strict=True)
        ]


def _evidence(queries: Sequence[Query]) -> NDArray[np.float16]:
    return np.concatenate([query.features.files[: len(query.excerpts)] for query in queries])
