"""The base model's own transformer, frozen: one vector for a text."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ml.neural.base import BaseModel
from ml.neural.devices import has_bf16
from ml.neural.packing import Packing
from ml.neural.weights import loading

_BATCH_TOKENS = 4096


class TextEncoder:
    def __init__(self, base: BaseModel, device: torch.device) -> None:
        self.base, self.device = base, device

    @cached_property
    def model(self) -> Any:
        # Imported here because it takes seconds, and cached vectors need none of it.
        import transformers

        transformers.logging.disable_progress_bar()
        self.base.file("model.safetensors")
        with loading(f"the base model {self.base.name}"):
            model, report = transformers.AutoModel.from_pretrained(
                self.base.file("config.json").parent,
                dtype=torch.bfloat16 if has_bf16(self.device) else torch.float32,
                local_files_only=True,
                output_loading_info=True,
            )
            # transformers would fill these at random. The pooler is never used.
            if absent := [key for key in report["missing_keys"] if not key.startswith("pooler.")]:
                raise ValueError(f"its weights lack {absent[0]}")
            return model.eval().to(self.device)

    @torch.inference_mode()
    def encode(self, texts: Sequence[str], limit: int) -> NDArray[np.float32]:
        """[texts, width]: first-token vectors of unit length. Only equal lengths share a batch."""
        tokens = self.base.tokenize(texts, limit, special=True)
        packing = Packing.of(tokens.lengths)
        ids = torch.as_tensor(tokens.ids[packing.items], dtype=torch.long, device=self.device)
        firsts = [
            self.model(input_ids=batch).last_hidden_state[:, 0].float()
            for block in packing.blocks(ids)
            for batch in block.squeeze(2).split(max(_BATCH_TOKENS // block.shape[1], 1))
        ]
        return torch.nn.functional.normalize(packing.unsort(firsts)).cpu().numpy()
