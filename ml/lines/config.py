"""The sizes of Bugsplorer."""

from dataclasses import dataclass


@dataclass(frozen=True)
class BugsplorerConfig:
    width: int
    heads: int
    feedforward: int
    encoder_layers: int  # over the tokens of one line
    classifier_layers: int  # over the lines of one window
    line_tokens: int
    window: int  # lines
    overlap: int  # lines that neighbouring windows share
    context: int  # unchanged lines read on each side of a hunk
    dropout: float = 0.1
    pretrained_layers: bool = False  # start the line encoder from the base model's, if they fit


PRESETS = {
    "paper": BugsplorerConfig(
        width=768,
        heads=12,
        feedforward=3072,
        encoder_layers=6,
        classifier_layers=6,
        line_tokens=16,
        window=512,
        overlap=64,
        context=256,
        pretrained_layers=True,
    ),
    "compact": BugsplorerConfig(
        width=64,
        heads=2,
        feedforward=128,
        encoder_layers=1,
        classifier_layers=2,
        line_tokens=20,
        window=96,
        overlap=16,
        context=3,
    ),
}
