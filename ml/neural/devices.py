"""Where the models run, and in what precision."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import torch
from torch.backends import mkldnn

from ml.errors import ModelError

T = TypeVar("T")


def choose_device(setting: str) -> torch.device:
    """`auto` is CUDA where there is one. Asking for CUDA without one is an error, not the CPU."""
    if setting != "cpu" and torch.cuda.is_available():
        return torch.device("cuda")
    if setting == "cuda":
        raise ModelError("RISKLINE_DEVICE is cuda, but torch finds no CUDA device")
    return torch.device("cpu")


def has_bf16(device: torch.device) -> bool:
    """Whether the hardware does bf16 itself. Emulated, it is slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()


def fast_precision(device: torch.device) -> torch.autocast:
    """For our token-level encoders. Heads stay in fp32, and so does all on a CPU: see below."""
    enabled = device.type == "cuda" and has_bf16(device)
    return torch.autocast(device.type, torch.bfloat16, enabled=enabled)


@contextmanager
def packed_inference() -> Iterator[None]:
    """Without oneDNN, which a CPU's bf16 would need.

    It compiles and keeps a kernel for each shape, and packed batches seldom repeat one. Those
    kernels then lie among freed tensors, so that the heap grows with each batch.
    """
    with torch.inference_mode(), mkldnn.flags(enabled=False, allow_tf32=None):
        yield


def within_memory(work: Callable[[Any], T], batch: Any) -> Iterator[T]:
    """The work's result for a batch; or, if the GPU's memory runs out, for each part in turn."""
    try:
        yield work(batch)
        return
    except torch.OutOfMemoryError as error:
        if len(batch) < 2:
            raise ModelError("the GPU has too little free memory for the smallest batch") from error
    # Only now has the exception let go of the tensors that it held.
    torch.cuda.empty_cache()
    for half in (batch[: len(batch) // 2], batch[len(batch) // 2 :]):
        yield from within_memory(work, half)
