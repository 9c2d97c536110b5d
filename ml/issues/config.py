"""The sizes of sgAttention, and the parts that can be taken out of it."""

from dataclasses import asdict, dataclass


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
    masked: bool = True  # a statement attends only to those that it depends on
    graph: bool = True
    lexical: bool = True
    attentive: bool = True  # the report picks out statements; the paper takes their mean


ABLATIONS = {
    "no_mask": "masked",
    "no_graph": "graph",
    "no_lexical": "lexical",
    "mean_pooling": "attentive",
}


def without(config: SgAttentionConfig, ablation: str) -> SgAttentionConfig:
    return SgAttentionConfig(**asdict(config) | {ABLATIONS[ablation]: False})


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
        reranked=7,
        dropout=0.3,
    ),
}
