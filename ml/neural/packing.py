"""Sequences of many lengths in one flat tensor, sorted by length, so that nothing is padded."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ml.arrays import spans, starts_of


@dataclass(frozen=True)
class Packing:
    order: NDArray[np.int64]  # the sequences, shortest first
    items: NDArray[np.int64]  # for each packed place, where its item was stored
    positions: NDArray[np.int64]  # and that item's position in its sequence
    groups: list[tuple[int, int]]  # runs of equally long sequences: how many, and how long

    @classmethod
    def of(cls, lengths: NDArray[Any], starts: NDArray[Any] | None = None) -> "Packing":
        """Without `starts`, the sequences are stored end to end."""
        starts = starts_of(lengths) if starts is None else starts
        order = np.argsort(lengths, kind="stable")
        sizes, counts = np.unique(lengths, return_counts=True)
        return cls(
            order=order,
            items=spans(starts[order], lengths[order]),
            positions=spans(np.zeros_like(order), lengths[order]),
            groups=list(zip(counts.tolist(), sizes.tolist(), strict=True)),
        )

    def blocks(self, packed: Tensor) -> Iterator[Tensor]:
        """[items, width] as one [count, length, width] view for each group."""
        pieces = torch.split(packed, [count * length for count, length in self.groups])
        for piece, (count, length) in zip(pieces, self.groups, strict=True):
            yield piece.view(count, length, -1)

    def unsort(self, pooled: list[Tensor]) -> Tensor:
        """One [count, width] for each group, as [sequences, width] in the original order."""
        joined = torch.cat(pooled)
        return joined.index_select(0, torch.as_tensor(np.argsort(self.order), device=joined.device))
