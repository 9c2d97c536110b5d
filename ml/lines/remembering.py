"""A line's vector depends on nothing but its tokens, so a line that recurs is encoded once."""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from ml.neural.base import Tokens
from ml.neural.layers import tensor_for

_CAPACITY = 2**16  # lines; when they are all taken, it starts afresh


class Remembering(nn.Module):
    """Stands in for a trained line encoder, across files and across pushes."""

    vectors: Tensor

    def __init__(self, encoder: nn.Module, width: int) -> None:
        super().__init__()
        self.encoder, self._slots = encoder, dict[bytes, int]()
        self.register_buffer("vectors", torch.empty(_CAPACITY, width), persistent=False)

    def forward(self, tokens: Tokens) -> Tensor:
        """Of no more lines than a batch has."""
        joined = tokens.ids.tobytes()
        edges = (np.append(tokens.starts, len(tokens.ids)) * tokens.ids.itemsize).tolist()
        keys, slots = [joined[start:end] for start, end in pairwise(edges)], self._slots
        if len(slots) + len(keys) > len(self.vectors):
            slots.clear()
        if new := {key: line for line, key in enumerate(keys) if key not in slots}:
            taken, encoded = len(slots), self.encoder(tokens.take(list(new.values())))
            self.vectors[taken : taken + len(new)] = encoded
            slots.update(zip(new, range(taken, taken + len(new)), strict=True))
        places = np.fromiter(map(slots.__getitem__, keys), np.int64, len(keys))
        return self.vectors.index_select(0, tensor_for(self, places))
