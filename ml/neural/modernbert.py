"""ModernBERT's first-token vector, computed directly.

Importing transformers takes longer than all else that one `riskline locate` does. A test checks
that the two agree.
"""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

_PLAIN = {
    "model_type": "modernbert",
    "hidden_activation": "gelu",
    **dict.fromkeys(("attention_bias", "mlp_bias", "norm_bias"), False),
}


def is_plain_modernbert(config: Mapping[str, Any]) -> bool:
    return _PLAIN.items() <= config.items() and "global_rope_theta" in config


class ModernBert:
    def __init__(
        self,
        config: Mapping[str, Any],
        weights: Mapping[str, Tensor],
        device: torch.device,
        dtype: torch.dtype,
    ) -> None:
        named = {name.removeprefix("model."): value for name, value in weights.items()}
        # The token table is two fifths of the model, and little of it is read: it stays as stored.
        self._table = named.pop("embeddings.tok_embeddings.weight").to(device)
        self._weights = {name: value.to(device, dtype) for name, value in named.items()}
        self._config, self._dtype = config, dtype

    def __call__(self, ids: Tensor) -> Tensor:
        """[texts, tokens] to [texts, width]."""
        config, places = self._config, torch.arange(ids.shape[1], device=ids.device)
        nearby = (places[:, None] - places).abs() <= config["local_attention"] // 2
        x = self._norm(self._table[ids].to(self._dtype), "embeddings.norm")
        for number in range(config["num_hidden_layers"]):
            layer = f"layers.{number}"
            is_local = number % config["global_attn_every_n_layers"] > 0
            theta = config["local_rope_theta" if is_local else "global_rope_theta"]
            qkv = self._linear(
                self._norm(x, f"{layer}.attn_norm") if number else x, f"{layer}.attn.Wqkv"
            )
            # Each is [texts, heads, tokens, width / heads].
            q, k, v = qkv.unflatten(2, (3, config["num_attention_heads"], -1)).permute(
                2, 0, 3, 1, 4
            )
            heads = functional.scaled_dot_product_attention(
                _rotated(q, theta), _rotated(k, theta), v, nearby if is_local else None
            )
            if number == config["num_hidden_layers"] - 1:  # nothing reads the other tokens again
                x, heads = x[:, :1], heads[:, :, :1]
            x = x + self._linear(heads.transpose(1, 2).flatten(2), f"{layer}.attn.Wo")
            wide = self._linear(self._norm(x, f"{layer}.mlp_norm"), f"{layer}.mlp.Wi")
            values, gates = wide.chunk(2, dim=2)
            x = x + self._linear(functional.gelu(values) * gates, f"{layer}.mlp.Wo")
        return self._norm(x[:, 0], "final_norm")

    def _linear(self, x: Tensor, name: str) -> Tensor:
        return functional.linear(x, self._weights[f"{name}.weight"])

    def _norm(self, x: Tensor, name: str) -> Tensor:
        weight = self._weights[f"{name}.weight"]
        return functional.layer_norm(x, weight.shape, weight, eps=self._config["layer_norm_eps"])


def _rotated(x: Tensor, theta: float) -> Tensor:
    """Rotary positions."""
    length, width = x.shape[2:]
    rates = theta ** -(torch.arange(0, width, 2, device=x.device) / width)
    angles = torch.arange(length, device=x.device)[:, None] * rates
    (a, b), cos, sin = x.chunk(2, dim=3), angles.cos(), angles.sin()
    return torch.cat([a * cos - b * sin, b * cos + a * sin], dim=3).to(x.dtype)
