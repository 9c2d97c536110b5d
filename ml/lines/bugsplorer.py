"""Bugsplorer (Mahbub and Rahman, SCAM 2023): a transformer over tokens, then one over lines."""

from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ml.lines.config import BugsplorerConfig
from ml.lines.remembering import Remembering
from ml.lines.rows import FEATURES, HISTORY_COLUMNS, Role
from ml.lines.windows import Batch, Table
from ml.neural.base import BaseModel, Tokens
from ml.neural.cards import Card, loading
from ml.neural.devices import choose_device, fast_precision, packed_inference, within_memory
from ml.neural.layers import Encoder, Standardise, TokenEmbedding, tensor_for
from ml.neural.packing import Packing
from ml.neural.weights import restore, trained_table
from ml.slips.head import SlipHead
from ml.syntax.flow import Kind

_DIRECT_SHARE = 0.3
# On a CPU a batch should fit the processor's cache; a GPU needs more to be kept busy.
_BATCH_ROWS = {"cpu": 3072, "cuda": 16_384}


class LineEncoder(nn.Module):
    """Reads each line alone, and pools its tokens into one vector."""

    def __init__(self, config: BugsplorerConfig, token_table: Tensor) -> None:
        super().__init__()
        self.embed = TokenEmbedding(token_table, config.width, config.line_tokens)
        self.encoder = Encoder(
            config.encoder_layers, config.width, config.heads, config.feedforward
        )
        self.salience = nn.Linear(config.width, 1)

    def forward(self, tokens: Tokens) -> Tensor:
        packing = Packing.of(tokens.lengths)
        with fast_precision(self.embed.table.device):
            x = self.encoder(self.embed(tokens.ids, packing), packing).float()  # [tokens, width]
        blocks = zip(packing.blocks(x), packing.blocks(self.salience(x)), strict=True)
        pooled = [(block * salience.softmax(dim=1)).sum(dim=1) for block, salience in blocks]
        return packing.unsort(pooled)  # [texts, width]


class Bugsplorer(nn.Module):
    def __init__(self, config: BugsplorerConfig, token_table: Tensor) -> None:
        super().__init__()
        self.config, width = config, config.width
        self.line_encoder = LineEncoder(config, token_table)
        self.standardise = Standardise(len(FEATURES))
        self.facts = nn.Sequential(
            nn.Linear(len(FEATURES), 2 * width), nn.GELU(), nn.Linear(2 * width, width)
        )
        self.roles = nn.Embedding(len(Role), width)
        self.kinds = nn.Embedding(len(Kind), width)
        self.positions = nn.Embedding(config.window, width)
        for embedding in (self.roles, self.kinds, self.positions):
            nn.init.normal_(embedding.weight, std=0.1)
        self.dropout = nn.Dropout(config.dropout)
        self.line_classifier = Encoder(
            config.classifier_layers, width, config.heads, config.feedforward, config.dropout
        )
        self.head = nn.Linear(width, 1)
        # A second opinion from the facts alone. It errs in other ways, so the mean does better.
        self.direct = nn.Sequential(
            nn.Linear(len(FEATURES), 96), nn.GELU(), nn.Linear(96, 32), nn.GELU(), nn.Linear(32, 1)
        )
        self.slip_head = SlipHead(token_table)

    def forward(self, batch: Batch) -> Tensor:
        """[rows]: the logit that a fix will change each."""
        return torch.lerp(*self.opinions(batch), _DIRECT_SHARE)

    def opinions(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The line classifier's logits, and those from the facts alone. Each has its own loss."""
        raw = tensor_for(self, batch.features)
        features = self.standardise(raw)
        # With no history those columns read as average. Their first says whether there is one.
        features[:, HISTORY_COLUMNS] *= raw[:, HISTORY_COLUMNS][:, :1]

        text = self.line_encoder(batch.tokens).index_select(0, tensor_for(self, batch.texts))
        x = (
            self.dropout(text)
            + self.facts(features)
            + self.roles(tensor_for(self, batch.roles))
            + self.kinds(tensor_for(self, batch.kinds))
        )  # [rows, width]

        packing = Packing.of(batch.window_lengths)
        order = tensor_for(self, packing.items)
        x = x.index_select(0, order) + self.positions(tensor_for(self, packing.positions))
        logits = self.head(self.line_classifier(x, packing)).squeeze(1)
        return torch.empty_like(logits).index_copy(0, order, logits), self.direct(features).squeeze(
            1
        )

    @packed_inference()
    def logits(self, table: Table, hide_history: bool = False) -> NDArray[np.float32]:
        """One for each row."""
        windows, logits = table.windows, np.zeros(len(table.roles), np.float32)

        def score(chosen: NDArray[np.int64]) -> NDArray[np.float32]:
            return self(table.batch(chosen, hide_history)).cpu().numpy()

        by_length = np.argsort(windows.lengths, kind="stable")
        for chosen in windows.batches(by_length, _BATCH_ROWS[self.head.weight.device.type]):
            rows, own = windows.rows(chosen)
            logits[rows[own]] = np.concatenate(list(within_memory(score, chosen)))[own]
        return logits


def trained(folder: Path, card: Card, base: BaseModel, device: str) -> Bugsplorer:
    with loading(f"Bugsplorer from {folder}"):
        model = Bugsplorer(BugsplorerConfig(**card["config"]), trained_table(card, base))
        restore(model, folder, "bugsplorer")
        model.add_module("line_encoder", Remembering(model.line_encoder, model.config.width))
        return model.to(choose_device(device))
