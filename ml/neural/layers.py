"""The layers of both models. They read packed sequences: see `packing`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from ml.neural.packing import Packing


class Layer(nn.Module):
    """A transformer layer laid out as BERT's, so that it can start from a pretrained one."""

    def __init__(self, width: int, heads: int, feedforward: int, dropout: float) -> None:
        super().__init__()
        self.heads = heads
        self.qkv = nn.Linear(width, 3 * width)
        self.mix = nn.Linear(width, width)
        self.attention_norm = nn.LayerNorm(width)
        self.widen = nn.Linear(width, feedforward)
        self.narrow = nn.Linear(feedforward, width)
        self.output_norm = nn.LayerNorm(width)
        self.dropout = nn.Dropout(dropout)

    def forward(self, x: Tensor, packing: Packing, masks: Sequence[Tensor] | None) -> Tensor:
        attended = []
        for group, block in enumerate(packing.blocks(self.qkv(x))):
            count, length, _ = block.shape
            # Each is [count, heads, length, width / heads].
            q, k, v = block.view(count, length, 3, self.heads, -1).permute(2, 0, 3, 1, 4)
            mask = masks[group][:, None] if masks else None
            heads = functional.scaled_dot_product_attention(q, k, v, mask)
            attended.append(heads.transpose(1, 2).reshape(count * length, -1))
        x = self.attention_norm(x + self.dropout(self.mix(torch.cat(attended))))
        return self.output_norm(x + self.dropout(self.narrow(functional.gelu(self.widen(x)))))


class Encoder(nn.Module):
    def __init__(
        self, layers: int, width: int, heads: int, feedforward: int, dropout: float = 0.0
    ) -> None:
        super().__init__()
        self.layers = nn.ModuleList(
            Layer(width, heads, feedforward, dropout) for _ in range(layers)
        )

    def forward(self, x: Tensor, packing: Packing, masks: Sequence[Tensor] | None = None) -> Tensor:
        """[items, width] to the same. A group's mask is [count, length, length]: may i see j?"""
        for layer in self.layers:
            x = layer(x, packing, masks)
        return x

    def start_from(self, pretrained: Mapping[str, Tensor]) -> bool:
        """Copy the first layers of a BERT or RoBERTa checkpoint, if it is one that fits."""
        sources = {
            "qkv": ("attention.self.query", "attention.self.key", "attention.self.value"),
            "mix": ("attention.output.dense",),
            "attention_norm": ("attention.output.LayerNorm",),
            "widen": ("intermediate.dense",),
            "narrow": ("output.dense",),
            "output_norm": ("output.LayerNorm",),
        }
        theirs = {name.rpartition("encoder.layer.")[2]: value for name, value in pretrained.items()}
        state = {}
        for name, own in self.state_dict().items():
            _, layer, part, kind = name.split(".")
            names = [f"{layer}.{source}.{kind}" for source in sources[part]]
            if not all(name in theirs for name in names):
                return False
            state[name] = torch.cat([theirs[name] for name in names])
            if state[name].shape != own.shape:
                return False
        self.load_state_dict(state)
        return True


class TokenEmbedding(nn.Module):
    """The base model's frozen token embeddings, projected, plus learned positions."""

    table: Tensor

    def __init__(self, table: Tensor, width: int, positions: int) -> None:
        super().__init__()
        self.register_buffer("table", table, persistent=False)  # never stored with our weights
        self.project = nn.Linear(table.shape[1], width)
        if table.shape[1] == width:
            nn.init.eye_(self.project.weight)
        self.positions = nn.Embedding(positions, width)
        nn.init.normal_(self.positions.weight, std=0.1)

    def forward(self, ids: NDArray[Any], packing: Packing) -> Tensor:
        """Stored token ids to packed [tokens, width]. Each distinct token is projected once."""
        distinct, places = np.unique(ids[packing.items], return_inverse=True)
        vectors = self.table[tensor_for(self, distinct)].float()
        vectors = self.project(functional.layer_norm(vectors, vectors.shape[1:]))
        positions = self.positions(tensor_for(self, packing.positions))
        return vectors.index_select(0, tensor_for(self, places)) + positions


class Standardise(nn.Module):
    """Scales features by their spread in the training data, and bounds the outliers."""

    mean: Tensor
    spread: Tensor

    def __init__(self, features: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(features))
        self.register_buffer("spread", torch.ones(features))

    def fit(self, sample: NDArray[Any]) -> None:
        values = torch.as_tensor(sample).float()
        spread = values.std(dim=0, correction=0)
        varies = spread > 1e-4
        self.mean.copy_(values.mean(dim=0) * varies)
        self.spread.copy_(torch.where(varies, spread, 1.0))

    def forward(self, features: Tensor) -> Tensor:
        return ((features.float() - self.mean) / self.spread).clamp(-5, 5)


def tensor_for(module: nn.Module, values: NDArray[Any]) -> Tensor:
    """The values on the module's device, with integers of the kind that indexing takes."""
    dtype = torch.long if values.dtype.kind in "iu" else None
    return torch.as_tensor(values, dtype=dtype, device=next(module.parameters()).device)
