import pytest
import torch
from torch import nn

from ml.progress import silent
from ml.training import loop
from ml.training.loop import Schedule, fit


def train(checkpoint, progress=silent, seed=0):
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(3, 8), nn.BatchNorm1d(8), nn.Dropout(0.2), nn.Linear(8, 1))
    inputs = torch.randn(40, 3)

    def error(candidate, rows):
        return (candidate(inputs[rows]) - inputs[rows, :1]).square().mean()

    return fit(
        model,
        Schedule(epochs=3, learning_rate=0.02, weight_decay=0.1, seed=seed),
        lambda chance: list(chance.permutation(40).reshape(10, 4)),
        lambda rows, _: error(model, rows),
        lambda candidate: -error(candidate, slice(None)).item(),
        checkpoint,
        progress,
    ).state_dict()


def test_a_resumed_run_ends_exactly_as_an_unbroken_one(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "_CHECKPOINT_SECONDS", -1)
    steps = []

    def stop_at_15(items, label, total):
        for item in items:
            steps.append(item)
            if len(steps) == 15:
                raise KeyboardInterrupt
            yield item

    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "broken", stop_at_15)
    resumed = train(tmp_path / "broken", stop_at_15)

    assert len(steps) == 15 + 17  # 13 of the 30 were in the checkpoint
    torch.testing.assert_close(resumed, train(tmp_path / "unbroken"), rtol=0, atol=0)
    assert not torch.equal(resumed["0.weight"], train(tmp_path / "other", seed=1)["0.weight"])
