"""OpenAI's chat API, and the servers that speak it: vLLM, llama.cpp and others."""

import os
import re
from typing import Any

import openai

import jaxod
from sim.backends.calls import Call, Reply
from sim.backends.server import Server, Setback
from sim.settings import LLM

KEY = "OPENAI_API_KEY"
_FILTERED = ("content_filter", "content_policy_violation", "invalid_prompt")
_NO_SYSTEM = re.compile(r"system (role|message)|roles must alternate", re.IGNORECASE)


class OpenAIServer(Server):
    """The `openai` backend."""

    def __init__(self, llm: LLM) -> None:
        address = llm.address or os.environ.get("OPENAI_BASE_URL") or None
        key = os.environ.get(KEY, "").strip()
        if not address and not key:
            raise jaxod.InputError(
                f"OpenAI needs a key in {KEY}. For a server of your own, give its base URL."
            )
        # The client's own retries would wait out a spent quota as if it were a rate limit.
        self.client = openai.OpenAI(
            base_url=address, api_key=key or "none", timeout=llm.timeout, max_retries=0
        )
        super().__init__(llm, str(self.client.base_url), KEY)
        sampling = {"temperature": llm.temperature, "top_p": llm.top_p}
        self.options: dict[str, Any]
        if self.client.base_url.host.endswith(("api.openai.com", ".azure.com")):
            # Reasoning models there refuse `max_tokens`, and any mention of sampling.
            self.options = {name: value for name, value in sampling.items() if value != 1}
            self.options["max_completion_tokens"] = llm.max_tokens
        else:  # Ollama's route reads only `max_tokens`
            self.options = sampling | {"max_tokens": llm.max_tokens}

    def reply(self, call: Call) -> Reply:
        messages: Any = call.messages
        try:
            response = self.client.chat.completions.create(
                model=self.llm.name, messages=messages, seed=call.seed, **self.options
            )
        except openai.APIStatusError as error:
            if error.code in _FILTERED:
                return Reply("", refused=True)
            if _NO_SYSTEM.search(error.response.text) and (plainer := call.without_system()):
                return self.reply(plainer)
            retry_after = error.response.headers.get("retry-after")
            raise self.failure(error.status_code, error.response.text, retry_after) from None
        except openai.APITimeoutError:
            raise self.timed_out() from None
        except openai.APIConnectionError:
            raise self.unreachable() from None
        except ValueError:
            response = None
        choices = getattr(response, "choices", None)
        if choices is None:
            raise Setback("the answer is not a chat completion")
        if not choices or choices[0].message is None:
            return Reply("")
        choice, usage = choices[0], response.usage
        return Reply(
            choice.message.content or "",  # thinking in `reasoning` or its like is left behind
            cut=choice.finish_reason == "length",
            refused=choice.finish_reason == "content_filter" or bool(choice.message.refusal),
            prompt_tokens=(usage and usage.prompt_tokens) or 0,
            reply_tokens=(usage and usage.completion_tokens) or 0,
        )
