"""The base model's own transformer, frozen: one vector for a text."""

import json
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ml.neural.base import BaseModel
from ml.neural.cards import loading
from ml.neural.devices import has_bf16, within_memory
from ml.neural.modernbert import ModernBert, is_plain_modernbert
from ml.neural.packing import Packing
from ml.neural.weights import base_tensors

_BATCH_TOKENS = 4096


class TextEncoder:
    def __init__(self, base: BaseModel, device: torch.device) -> None:
        self.base, self.device = base, device

    @cached_property
    def model(self) -> Callable[[Tensor], Tensor]:
        """[texts, tokens] to [texts, width]. Loaded late, since cached vectors need none of it."""
        dtype = torch.bfloat16 if has_bf16(self.device) else torch.float32
        with loading(f"the base model {self.base.name}"):
            config = json.loads(self.base.file("config.json").read_text())
            if not is_plain_modernbert(config):
                return self._from_transformers(dtype)
            model = ModernBert(config, base_tensors(self.base), self.device, dtype)
            # This fails unless every weight is there.
            model(torch.zeros((1, 1), dtype=torch.long, device=self.device))
            return model

    def _from_transformers(self, dtype: torch.dtype) -> Callable[[Tensor], Tensor]:
        import transformers

        transformers.logging.disable_progress_bar()
        model, report = transformers.AutoModel.from_pretrained(
            self.base.file("model.safetensors").parent,
            dtype=dtype,
            local_files_only=True,
            output_loading_info=True,
        )
        # transformers would fill these at random. The pooler is never used.
        if absent := [key for key in report["missing_keys"] if not key.startswith("pooler.")]:
            raise ValueError(f"its weights lack {absent[0]}")
        model.eval().to(self.device)
        return lambda ids: model(input_ids=ids).last_hidden_state[:, 0]

    @torch.inference_mode()
    def encode(self, texts: Sequence[str], limit: int) -> NDArray[np.float32]:
        """[texts, width]: first-token vectors of unit length. Only equal lengths share a batch."""
        tokens = self.base.tokenize(texts, limit, special=True)
        packing = Packing.of(tokens.lengths)
        ids = torch.as_tensor(tokens.ids[packing.items], dtype=torch.long, device=self.device)
        firsts = [
            vectors.float()
            for block in packing.blocks(ids)
            for batch in block.squeeze(2).split(max(_BATCH_TOKENS // block.shape[1], 1))
            for vectors in within_memory(self.model, batch)
        ]
        return torch.nn.functional.normalize(packing.unsort(firsts)).cpu().numpy()
