"""sgAttention (Ma, Du and Li, IJCAI 2023), and the retrieval ranker in front of it.

The lexical and report encoders are the frozen base model (see `excerpts`); here their vectors
are only projected. A report's logits share a softmax with a fixed 0 for "none of these files".
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from ml.issues.config import SgAttentionConfig
from ml.issues.excerpts import Excerpt
from ml.issues.retrieval import FEATURES
from ml.neural.devices import fast_precision
from ml.neural.layers import Encoder, Standardise, TokenEmbedding, tensor_for
from ml.neural.packing import Packing


@dataclass(frozen=True)
class Query:
    """A report and its pool of candidates, in the retrieval ranker's order."""

    features: NDArray[np.float32]  # [candidates, FEATURES]
    report: NDArray[np.float32]
    excerpts: Sequence[Excerpt]  # for the first few candidates


class RetrievalRanker(nn.Module):
    """Weighs the retrieval features. Its order decides which candidates sgAttention reads."""

    def __init__(self, hidden: int = 96) -> None:
        super().__init__()
        self.standardise = Standardise(len(FEATURES))
        self.linear = nn.Linear(len(FEATURES), 1)
        self.deep = nn.Sequential(
            nn.Dropout(0.1),
            nn.Linear(len(FEATURES), hidden),
            nn.GELU(),
            nn.Dropout(0.3),
            nn.Linear(hidden, 1),
        )

    def forward(self, features: NDArray[np.float32]) -> Tensor:
        x = self.standardise(tensor_for(self, features))
        return (self.linear(x) + self.deep(x)).squeeze(1)

    @torch.no_grad()
    def order(self, features: NDArray[np.float32]) -> NDArray[np.intp]:
        return np.argsort(-self(features).cpu().numpy(), kind="stable")


class StructureEncoder(nn.Module):
    """Tokens to statements, then statements to one vector, each attending to what it depends on."""

    def __init__(self, config: SgAttentionConfig, token_table: Tensor) -> None:
        super().__init__()
        size = (config.width, config.heads, config.feedforward)
        self.embed = TokenEmbedding(token_table, config.width, config.statement_tokens)
        self.statement_encoder = Encoder(1, *size)
        self.graph_encoder = Encoder(config.graph_layers, *size)

    def forward(self, excerpts: Sequence[Excerpt]) -> Tensor:
        ids = np.concatenate([excerpt.statements.ids for excerpt in excerpts])
        tokens = Packing.of(np.concatenate([excerpt.statements.lengths for excerpt in excerpts]))
        with fast_precision(self.embed.table.device):
            x = self.statement_encoder(self.embed(ids, tokens), tokens).float()  # [tokens, width]
        nodes = tokens.unsort([block.amax(dim=1) for block in tokens.blocks(x)])

        graphs = Packing.of(np.array([len(excerpt.mask) for excerpt in excerpts]))
        in_order = (excerpts[number].mask for number in graphs.order)
        masks = [tensor_for(self, np.stack(list(islice(in_order, n)))) for n, _ in graphs.groups]
        x = self.graph_encoder(nodes.index_select(0, tensor_for(self, graphs.items)), graphs, masks)
        return graphs.unsort([block.mean(dim=1) for block in graphs.blocks(x)])  # [excerpts, width]


class SgAttention(nn.Module):
    def __init__(self, config: SgAttentionConfig, token_table: Tensor) -> None:
        super().__init__()
        self.config, width, base_width = config, config.width, token_table.shape[1]
        self.ranker = RetrievalRanker()
        self.structure = StructureEncoder(config, token_table)
        # Base vectors all point much the same way; what matters is how each differs from that.
        self.centre_code, self.centre_report = Standardise(base_width), Standardise(base_width)
        self.project = nn.Linear(base_width, width)
        self.dropout = nn.Dropout(config.dropout)
        self.head = nn.Sequential(
            nn.Linear(5 * width + 3 + len(FEATURES), 2 * width),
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

    def forward(self, queries: Sequence[Query]) -> list[Tensor]:
        """For each query, a logit for each candidate. Those not reranked keep the ranker's."""
        excerpts = [excerpt for query in queries for excerpt in query.excerpts]
        counts = [len(query.excerpts) for query in queries]
        with torch.no_grad():
            retrieved = [self.ranker.eval()(query.features) for query in queries]
        first = torch.cat([logits[:n] for logits, n in zip(retrieved, counts, strict=True)])
        features = np.concatenate([query.features[: len(query.excerpts)] for query in queries])

        # From here on there is one row for each pair of a report and an excerpt.
        raw_code = tensor_for(self, np.stack([excerpt.lexical for excerpt in excerpts]))
        raw_report = tensor_for(self, np.repeat([query.report for query in queries], counts, 0))
        code, report = self.centre_code(raw_code), self.centre_report(raw_report)
        cosine = 30 * (raw_code * raw_report).sum(dim=1)  # scaled so that its spread is about 1
        likeness = torch.stack(
            [
                10 * functional.cosine_similarity(code, report),
                torch.cat([part - part.mean() for part in cosine.split(counts)]),
                torch.cat([part - part.max() for part in cosine.split(counts)]),
            ],
            dim=1,
        )
        structure = self.structure(excerpts)
        code, report = self.project(self.dropout(code)), self.project(self.dropout(report))
        vectors = torch.cat([structure, code, report, structure * report, code * report], dim=1)
        evidence = self.ranker.standardise(tensor_for(self, features))
        fused = self.head(torch.cat([self.dropout(vectors), likeness, evidence], dim=1))
        logits = (fused + self.direct(torch.cat([first[:, None], likeness], dim=1))).squeeze(1)
        return [
            torch.cat([reranked, others[len(reranked) :]])
            for reranked, others in zip(logits.split(counts), retrieved, strict=True)
        ]


def log_probabilities(
    logits: Tensor, scale: Tensor | float = 1, shift: Tensor | float = 0
) -> Tensor:
    """[candidates + 1]: the last is for none of them. Calibration sets the scale and shift."""
    return functional.pad(logits * scale + shift, (0, 1)).log_softmax(dim=0)
