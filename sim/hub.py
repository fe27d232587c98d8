"""Hugging Face models in this process: loading them quietly, and the memory that they take."""

import gc
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from transformers.utils import logging

import jaxod

# CUDA has an exception of its own. Apple's MPS and the CPU raise a plain RuntimeError.
_NO_MEMORY = re.compile(
    r"out of memory|allocate memory|not enough memory|invalid buffer size", re.I
)
SCORING_MODEL = (
    "scoring model",
    "Check its name and the connection to huggingface.co, or give the model's folder.",
)


def accelerator() -> Any:
    """The GPU that torch can use, or None."""
    return torch.accelerator.current_accelerator(check_available=True)


@contextmanager
def loading(model: str, role: str, remedy: str) -> Iterator[None]:
    """Silence transformers' own bars and notes, and turn a failure into `InputError`."""
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        with memory(f"The {role} {model!r}", "Choose a smaller one, or the dtype bfloat16."):
            yield
    except jaxod.InputError:
        raise
    except (OSError, ValueError, ImportError) as error:
        cause = str(error).strip().partition("\n")[0]
        if "gated" in cause:
            remedy = (
                f"Ask for access at https://huggingface.co/{model}, "
                "and then run `hf auth login` or set HF_TOKEN."
            )
        raise jaxod.InputError(f"Cannot load the {role} {model!r}. {cause} {remedy}") from error
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()


@contextmanager
def memory(what: str, remedy: str) -> Iterator[None]:
    """Turn a lack of memory, on any device, into `InputError`."""
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        if isinstance(error, torch.OutOfMemoryError | MemoryError) or _NO_MEMORY.search(str(error)):
            raise jaxod.InputError(f"{what} does not fit in memory. {remedy}") from error
        raise


def free() -> None:
    """Give the device back what dropped models held. torch would keep it from JAX and Ollama."""
    gc.collect()
    if device := accelerator():
        torch.get_device_module(device).empty_cache()
