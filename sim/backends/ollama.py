"""An Ollama server, through its own API: the OpenAI route cannot set the size of the context."""

import os
import threading
from collections.abc import Callable
from typing import Any

import httpx
import ollama

from sim.backends.calls import Call, Reply
from sim.backends.server import Server, Setback
from sim.settings import LLM

SMALLEST_CONTEXT = 4096
TEMPLATE_TOKENS = 128  # what a chat template adds to a prompt, beside its messages
MESSAGE_TOKENS = 8


class OllamaServer(Server):
    """The `ollama` backend.

    Ollama cuts a prompt that exceeds the context, and does not say so. No token is shorter than a
    byte, so a context with a token for each byte is always enough. It grows by doubling and never
    shrinks, since each change reloads the model.
    """

    def __init__(self, llm: LLM) -> None:
        address = llm.base_url or os.environ.get("OLLAMA_HOST") or "http://127.0.0.1:11434"
        super().__init__(llm, address, "OLLAMA_API_KEY")
        self.client = ollama.Client(
            address, timeout=llm.timeout, limits=httpx.Limits(max_connections=None)
        )
        facts = self.patiently(self._send, self.client.show).modelinfo or {}
        self.limit: int | None = facts.get(f"{facts.get('general.architecture')}.context_length")
        self.context = SMALLEST_CONTEXT
        self.lock = threading.Lock()

    def reply(self, call: Call) -> Reply:
        options = {
            "num_ctx": self._context_for(call),
            "num_predict": self.llm.max_tokens,
            "temperature": self.llm.temperature,
            "top_p": self.llm.top_p,
            "seed": call.seed,
        }
        response = self._send(
            self.client.chat, messages=call.messages, options=options, think=False
        )
        return Reply(
            response.message.content or "",
            cut=response.done_reason == "length",
            prompt_tokens=response.prompt_eval_count or 0,
            reply_tokens=response.eval_count or 0,
        )

    def _context_for(self, call: Call) -> int:
        text = "\n".join(message["content"] for message in call.messages)
        rest = TEMPLATE_TOKENS + MESSAGE_TOKENS * len(call.messages) + self.llm.max_tokens
        enough = len(text.encode()) + rest
        with self.lock:
            while self.context < enough:
                self.context *= 2
            context = min(self.context, self.limit or self.context)
        if enough > context:  # the model has no more to give, so have the server count the tokens
            options = {"num_ctx": context, "num_predict": 1}
            counted = self._send(self.client.generate, prompt=text, raw=True, options=options)
            if (counted.prompt_eval_count or context) + rest > context:
                raise self.llm.overflow(context)
        return context

    def _send(self, request: Callable[..., Any], **fields: Any) -> Any:
        try:
            return request(self.llm.name, **fields)
        except ollama.ResponseError as error:
            raise self.failure(error.status_code, str(error.error)) from None
        except httpx.ConnectTimeout:
            raise self.unreachable() from None
        except httpx.TimeoutException:
            raise self.timed_out() from None
        except (ConnectionError, httpx.TransportError):
            raise self.unreachable() from None
        except (ValueError, TypeError):
            raise Setback("the answer is not Ollama's") from None
