"""The retrieval ranker: it weighs the evidence, and its order decides what sgAttention reads.

A report's logits share a softmax with a fixed 0 for "none of these files".
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ml.issues.features import FIELDS, FILE_FEATURES, TERM_FEATURES, Features
from ml.issues.neighbours import RELATIONS
from ml.issues.terms import Numbers
from ml.neural.layers import Standardise, tensor_for

BUCKETS = 1 << 15  # of hashed terms
ABSENT = -1e4  # the logit of a place that a small pool leaves empty


@dataclass(frozen=True)
class Batch:
    """Pools, padded to one size."""

    present: Tensor  # [reports, candidates]
    files: Tensor  # [reports, candidates, FILE_FEATURES]
    terms: Tensor  # [reports, TERMS, TERM_FEATURES + 1]
    fields: Tensor  # [reports, candidates, FIELDS, TERMS]
    relations: Tensor  # [reports, candidates, candidates, RELATIONS]


class Judge(nn.Module):
    """Scores each file alone, and then again knowing how its neighbours scored."""

    def __init__(self, hidden: int = 64, weightings: int = 3) -> None:
        super().__init__()
        self.weigh = nn.Sequential(
            nn.Linear(len(TERM_FEATURES) + 1, 16), nn.GELU(), nn.Linear(16, weightings)
        )
        inputs = len(FILE_FEATURES) + 2 * len(FIELDS) * weightings
        self.linear = nn.Linear(inputs, 1)
        self.deep = nn.Sequential(nn.Linear(inputs, hidden), nn.GELU(), nn.Dropout(0.3))
        self.alone = nn.Linear(hidden, 1)
        self.together = nn.Sequential(
            nn.Linear(hidden + len(RELATIONS) + 1, 24), nn.GELU(), nn.Linear(24, 1)
        )

    def forward(self, batch: Batch) -> Tensor:
        # BM25 with learned weights: a term's worth follows from where the report has it.
        weights = self.weigh(batch.terms).clamp(max=8).exp()  # [reports, TERMS, weightings]
        scores = (batch.fields.flatten(1, 2) @ weights).view(*batch.present.shape, -1)
        relative = scores / (scores.amax(dim=1, keepdim=True) + 1e-3)
        matched = torch.cat([3 * relative - 1, scores.log1p() - 2], dim=2)
        x = torch.cat([batch.files, matched], dim=2)
        hidden = self.deep(x)
        first = (self.linear(x) + self.alone(hidden)).squeeze(2).masked_fill(~batch.present, ABSENT)

        chances = first.detach().softmax(dim=1)
        near = torch.einsum("bijr,bj->bir", batch.relations, chances)
        context = torch.cat([hidden, 3 * near, chances[:, :, None]], dim=2)
        return first + self.together(context).squeeze(2)


class RetrievalRanker(nn.Module):
    """The mean of several judges, each trained on its own."""

    commonness: Tensor

    def __init__(self, judges: int = 4) -> None:
        super().__init__()
        self.standardise = Standardise(len(FILE_FEATURES))
        self.standardise_terms = Standardise(len(TERM_FEATURES))
        # How usual a term is in any project's reports, as "error" and "expected" are.
        self.register_buffer("commonness", torch.zeros(BUCKETS))
        self.judges = nn.ModuleList(Judge() for _ in range(judges))

    def fit_inputs(self, projects: Sequence[Sequence[Features]]) -> None:
        pools = [pool for project in projects for pool in project]
        self.standardise.fit(np.concatenate([pool.files for pool in pools]))
        self.standardise_terms.fit(np.concatenate([pool.terms[pool.hashes > 0] for pool in pools]))
        shares = [
            np.bincount(np.concatenate([p.hashes for p in own]) % BUCKETS, minlength=BUCKETS)
            / len(own)
            for own in projects
        ]
        # Less the three projects that use it most: their own jargon is no lesson for others.
        usual = np.sort(np.sqrt(shares), axis=0)[:-3].sum(axis=0) / len(projects)
        self.commonness.copy_(torch.as_tensor(10 * usual))

    def batch(self, pools: Sequence[Features]) -> Batch:
        sizes = np.array([len(pool.files) for pool in pools])

        def stacked(name: str, candidate_axes: int) -> Tensor:
            first = getattr(pools[0], name)
            shape = (len(pools), *[sizes.max()] * candidate_axes, *first.shape[candidate_axes:])
            padded = np.zeros(shape, first.dtype)
            for place, pool, size in zip(padded, pools, sizes, strict=True):
                place[(slice(size),) * candidate_axes] = getattr(pool, name)
            return tensor_for(self, padded)

        commonness = self.commonness[stacked("hashes", 0) % BUCKETS][:, :, None]
        return Batch(
            present=tensor_for(self, np.arange(sizes.max()) < sizes[:, None]),
            files=self.standardise(stacked("files", 1)),
            terms=torch.cat([self.standardise_terms(stacked("terms", 0)), commonness], dim=2),
            fields=stacked("fields", 1).float(),
            relations=stacked("relations", 2).float(),
        )

    def forward(self, pools: Sequence[Features]) -> Tensor:
        """[judges, reports, candidates]"""
        batch = self.batch(pools)
        return torch.stack([judge(batch) for judge in self.judges])

    @torch.no_grad()
    def rank(self, pool: Features) -> tuple[Numbers, Tensor]:
        """The candidates, the best first, and their logits in that order."""
        logits, order = self([pool]).mean(dim=0)[0].sort(descending=True, stable=True)
        return order.cpu().numpy(), logits


def log_probabilities(
    logits: Tensor, scale: Tensor | float = 1, shift: Tensor | float = 0
) -> Tensor:
    """[..., candidates + 1]: the last is for none of them. Calibration sets the scale and shift."""
    return functional.pad(logits * scale + shift, (0, 1)).log_softmax(dim=-1)
