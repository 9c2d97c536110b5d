"""Bugsplorer's second output: how well each option at a site fits the code around it."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from ml.arrays import starts_of
from ml.neural.devices import packed_inference, within_memory
from ml.neural.layers import Standardise, tensor_for
from ml.slips.facts import CONTEXT_WORDS, FACTS, OPTION_WORDS, Described
from ml.slips.kinds import Choice
from ml.slips.table import LEARNED_WORDS, SiteTable, Spelling

_WORD_WIDTH = 32
_WIDTH = 192
_BATCH_SITES = 512


class SlipHead(nn.Module):
    """It is never told which option is written, so it cannot learn the traces of a mutator."""

    table: Tensor

    def __init__(self, token_table: Tensor) -> None:
        super().__init__()
        self.register_buffer("table", token_table, persistent=False)
        self.project = nn.Linear(token_table.shape[1], _WORD_WIDTH)
        self.learned = nn.Embedding(LEARNED_WORDS, _WORD_WIDTH)
        self.choices = nn.Embedding(len(Choice), 2 * _WIDTH)
        for embedding in (self.learned, self.choices):
            nn.init.normal_(embedding.weight, std=0.02)
        # Hiding whole words makes it lean on the facts, which carry over between projects.
        self.forget = nn.Dropout1d(0.2)
        self.standardise = Standardise(len(FACTS))
        self.context = nn.Sequential(
            nn.Linear(CONTEXT_WORDS * _WORD_WIDTH, _WIDTH), nn.GELU(), nn.Linear(_WIDTH, 2 * _WIDTH)
        )
        self.option = nn.Linear(OPTION_WORDS * _WORD_WIDTH + len(FACTS) + CONTEXT_WORDS, _WIDTH)
        self.fit = nn.Sequential(
            nn.GELU(), nn.Linear(_WIDTH, _WIDTH // 2), nn.GELU(), nn.Linear(_WIDTH // 2, 1)
        )

    def forward(self, sites: Described, spelling: Spelling) -> Tensor:
        """[options]: by how much each fits better than the one that is written, in log-odds."""
        pieces = self.table.index_select(0, tensor_for(self, spelling.tokens.ids)).float()
        offsets = tensor_for(self, spelling.tokens.starts)
        spelled = functional.embedding_bag(
            torch.arange(len(pieces), device=pieces.device), pieces, offsets
        )
        vectors = self.project(functional.layer_norm(spelled, spelled.shape[1:]))
        vectors = vectors + self.learned(tensor_for(self, spelling.slots))  # [words, word width]

        def read(words: NDArray[np.int64]) -> Tensor:
            return vectors.index_select(0, tensor_for(self, words.ravel())).view(*words.shape, -1)

        site = np.repeat(np.arange(len(sites.counts)), sites.counts)
        context = self.context(self.forget(read(sites.context)).flatten(1)) + self.choices(
            tensor_for(self, sites.choices)
        )
        scale, shift = context.index_select(0, tensor_for(self, site)).chunk(2, dim=1)
        echoes = sites.context[site] == sites.words[:, :1]  # where the option's name recurs
        facts = self.standardise(tensor_for(self, sites.facts))
        option = self.option(
            torch.cat([read(sites.words).flatten(1), facts, tensor_for(self, echoes)], dim=1)
        )
        fit = self.fit(option * (1 + scale) + shift).squeeze(1)
        return fit - fit[tensor_for(self, starts_of(sites.counts)[site])]

    @packed_inference()
    def margins(self, table: SiteTable) -> NDArray[np.float32]:
        count = len(table.firsts)
        batches = np.array_split(np.arange(count), -(-count // _BATCH_SITES)) if count else []
        margins = [
            part.cpu().numpy()
            for batch in batches
            for part in within_memory(lambda chosen: self(*table.batch(chosen)), batch)
        ]
        return np.concatenate([np.zeros(0, np.float32), *margins])
