"""Loading a Hugging Face model, quietly, with one message when it fails."""

from collections.abc import Iterator
from contextlib import contextmanager

import jaxod


@contextmanager
def loading(model: str) -> Iterator[None]:
    """Silence transformers' own bars and notes, and turn a failure into `InputError`."""
    from transformers.utils import logging

    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    except (OSError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise jaxod.InputError(
            f"Cannot load the scoring model {model!r}: {cause}\n"
            "Check its name and the connection to huggingface.co, or give the model's folder."
        ) from error
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()
