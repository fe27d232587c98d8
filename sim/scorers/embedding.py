"""The paper's equation 8: z = cos(text, pro) − cos(text, anti)."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

import jaxod
from sim.scorers.anchors import Anchors
from sim.scorers.hub import loading

if TYPE_CHECKING:
    from jaxtyping import Float


class Embedding(ABC):
    """Equation 8 over any embedding, averaged over the anchors of each side."""

    pairs = 5

    def __init__(self, model: str) -> None:
        self.model = model
        self._axes: dict[Anchors, Float[np.ndarray, " dim"]] = {}

    @abstractmethod
    def embed(self, texts: Sequence[str]) -> Float[np.ndarray, "text dim"]:
        """A vector of any length for each text."""

    def contrast(self, texts: Sequence[str], poles: Anchors) -> Float[np.ndarray, " text"]:
        if poles not in self._axes:
            pro, anti = np.split(self._directions([*poles.pro, *poles.anti]), 2)
            self._axes[poles] = pro.mean(axis=0) - anti.mean(axis=0)
        return self._directions(texts) @ self._axes[poles]

    def _directions(self, texts: Sequence[str]) -> Float[np.ndarray, "text dim"]:
        vectors = np.asarray(self.embed(texts), dtype=float)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


class LocalEmbedding(Embedding):
    """A sentence-transformers model, by name or folder."""

    def __init__(self, model: str) -> None:
        from sentence_transformers import SentenceTransformer

        super().__init__(model)
        with loading(model):
            self._encoder = SentenceTransformer(model)

    def fits(self, text: str) -> bool:
        tokens = self._encoder.tokenizer(text, verbose=False).input_ids
        return len(tokens) <= (self._encoder.max_seq_length or len(tokens))

    def embed(self, texts: Sequence[str]) -> Float[np.ndarray, "text dim"]:
        return self._encoder.encode(list(texts), show_progress_bar=False)


class OpenAIEmbedding(Embedding):
    """OpenAI's embeddings, or those of the server at `OPENAI_BASE_URL`, which needs no key."""

    def __init__(self, model: str) -> None:
        import openai

        super().__init__(model)
        key = os.environ.get("OPENAI_API_KEY") or "none"
        self._client = openai.OpenAI(api_key=key, max_retries=5, timeout=120)

    def fits(self, text: str) -> bool:
        # The limit is 8,192 tokens, and a token is at least a byte.
        return len(text.encode()) <= 8000

    def embed(self, texts: Sequence[str]) -> Float[np.ndarray, "text dim"]:
        import openai

        try:
            answer = self._client.embeddings.create(model=self.model, input=list(texts))
        except openai.APIError as error:
            raise jaxod.InputError(f"Cannot embed the posts: {self._cause(error)}") from None
        return np.array([item.embedding for item in sorted(answer.data, key=lambda e: e.index)])

    def _cause(self, error: Exception) -> str:
        status = getattr(error, "status_code", None)
        if status is None:
            host = self._client.base_url.netloc.decode()
            return f"there is no answer from {host}. Check the connection, or OPENAI_BASE_URL."
        if status == 401:
            # The server's own message quotes part of the key.
            return "the server refused the key. Check OPENAI_API_KEY."
        if status == 404:
            return f"the server has no embedding model {self.model!r}. Name one as openai:MODEL."
        if getattr(error, "code", None) == "insufficient_quota":
            return "the account's quota is spent. Add credit, or choose a local --scorer."
        return str(error)
