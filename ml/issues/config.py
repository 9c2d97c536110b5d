"""The sizes of sgAttention."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SgAttentionConfig:
    width: int
    heads: int
    feedforward: int
    graph_layers: int
    statements: int  # of one function
    statement_tokens: int
    code_tokens: int  # read by the lexical encoder
    report_tokens: int
    reranked: int  # candidates, of those that retrieval puts first
    dropout: float


PRESETS = {
    "paper": SgAttentionConfig(
        width=768,
        heads=12,
        feedforward=3072,
        graph_layers=6,
        statements=256,
        statement_tokens=32,
        code_tokens=512,
        report_tokens=512,
        reranked=32,
        dropout=0.1,
    ),
    "compact": SgAttentionConfig(
        width=32,
        heads=2,
        feedforward=64,
        graph_layers=2,
        statements=40,
        statement_tokens=12,
        code_tokens=96,
        report_tokens=160,
        reranked=10,
        dropout=0.3,
    ),
}
