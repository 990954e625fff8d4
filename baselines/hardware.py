"""The device, precision and memory limits that a reader runs with. Importing this loads no torch."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar, cast

from ..core.errors import SpanmillError, require_extra

if TYPE_CHECKING:
    import torch

Job = TypeVar("Job")
Ready = TypeVar("Ready")

_TOKENS_ON_A_CPU = 4096
# Enough for training an encoder of BERT-large's size in 16 bits, with AdamW's state.
_BYTES_FOR_WEIGHTS, _BYTES_FOR_A_TOKEN = 6 << 30, 2 << 20
_PRECISIONS = {"fp32": "float32", "bf16": "bfloat16", "fp16": "float16"}
# torch reads these as it loads. By default its idle threads spin, which slows a busy machine, and it caches a kernel
# for every batch shape, which takes gigabytes.
_TORCH_ON_A_CPU = {"GOMP_SPINCOUNT": "10000", "ONEDNN_PRIMITIVE_CACHE_CAPACITY": "32", "LRU_CACHE_CAPACITY": "32"}


def require_training() -> None:
    """Call this before anything that loads torch."""
    require_extra("train", "torch", "transformers", "accelerate", "safetensors")
    for name, value in _TORCH_ON_A_CPU.items():
        os.environ.setdefault(name, value)
    os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")  # Its threads do not survive a loader's fork.


def is_main_process() -> bool:
    """Whether this process prints and writes files. Under `accelerate launch`, only the first one does."""
    return os.environ.get("RANK", "0") == "0"


@dataclass(frozen=True)
class Hardware:
    """Where and how a reader runs. None of this changes what it learns from."""

    device: str = "auto"
    """auto, cuda, mps or cpu."""
    precision: str = "auto"
    """auto, bf16, fp16 or fp32."""
    max_tokens: int | None = None
    """A batch with more tokens goes through the model in several passes. None: by the device's memory."""
    gradient_checkpointing: bool = False
    loader_workers: int | None = None
    """Processes that tokenise and pad ahead of the model. None: a few for CUDA on Linux, and else none."""

    def __post_init__(self) -> None:
        if self.device not in ("auto", "cpu") and self.device not in _devices():
            raise SpanmillError(f"There is no device {self.device!r} here. Choose from: auto, {', '.join(_devices())}.")
        if self.precision not in ("auto", *_PRECISIONS):
            raise SpanmillError(f"No precision is called {self.precision!r}. Choose auto, bf16, fp16 or fp32.")

    @cached_property
    def kind(self) -> str:
        """The device, with `auto` resolved."""
        if self.device != "auto":
            return self.device
        return "cpu" if os.environ.get("ACCELERATE_USE_CPU", "").lower() in ("1", "true") else _devices()[0]

    @cached_property
    def number_format(self) -> str:
        """The precision of matrix products, with `auto` resolved. Weights stay in fp32."""
        import torch

        if self.precision != "auto":
            return self.precision
        if self.kind == "cuda":
            return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
        if self.kind == "mps":
            return "bf16" if torch.backends.mps.is_macos_or_newer(14, 0) else "fp32"
        # Emulated bf16 is slower than fp32, so ask for the instructions themselves.
        return "bf16" if getattr(torch.cpu, "_is_avx512_bf16_supported", bool)() else "fp32"

    @cached_property
    def tokens_in_a_pass(self) -> int:
        if self.max_tokens or self.kind != "cuda":
            return self.max_tokens or _TOKENS_ON_A_CPU
        import torch

        free, _ = torch.cuda.mem_get_info()
        return min(max((free - _BYTES_FOR_WEIGHTS) // _BYTES_FOR_A_TOKEN, 1024), 65536)

    def prefetch(self, prepare: Callable[[Job], Ready], jobs: Sequence[Job]) -> Iterator[Ready]:
        """`map(prepare, jobs)`. For a GPU, worker processes prepare the next jobs in advance, in pinned memory."""
        from torch.utils.data import DataLoader

        workers = self.loader_workers
        if workers is None:  # Elsewhere a worker starts afresh, and takes longer to load torch than it saves.
            workers = min(4, (os.cpu_count() or 1) - 1) if self.kind == "cuda" and sys.platform == "linux" else 0
        options: dict[str, Any] = {
            "num_workers": min(workers, max(len(jobs) - 1, 0)),
            "pin_memory": self.kind == "cuda",
        }
        return iter(DataLoader(cast(Any, jobs), batch_size=None, collate_fn=cast(Any, prepare), **options))

    def autocast(self) -> "torch.autocast":
        import torch

        mixed = self.number_format != "fp32"
        return torch.autocast(self.kind, getattr(torch, _PRECISIONS[self.number_format]) if mixed else None, mixed)

    def __str__(self) -> str:
        return f"{self.kind}, {self.number_format}"


def _devices() -> list[str]:
    require_training()
    import torch

    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    return [name for name, found in present.items() if found]


@contextmanager
def explaining_memory() -> Iterator[None]:
    """Turn each device's way of running out of memory into a message with a remedy."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        signs = ("out of memory", "allocate memory", "not enough memory", "bad_alloc")
        if not isinstance(error, MemoryError) and not any(sign in str(error) for sign in signs):
            raise
        raise SpanmillError(
            "The model ran out of memory. Run the same command with a lower --max-tokens or, in training, with "
            "--gradient-checkpointing; neither changes the batch size. Failing that, train with fewer --layers."
        ) from error
