"""What the server backends share: which failures are waited out, and how the others are told."""

import abc
import os
import re
from collections.abc import Callable, Sequence
from typing import TypeVar

import tenacity

import jaxod
from sim.backends.calls import Call, Reply
from sim.settings import LLM

TRIES = 9
TRIES_BEFORE_CONTACT = 3  # a server that has never answered is more likely mistyped than busy
BACKOFF = tenacity.wait_exponential(multiplier=0.5, max=30) + tenacity.wait_random(0, 0.5)
LONGEST_WAIT = 300

T = TypeVar("T")


class Setback(Exception):
    """A failure that may pass. `wait` is the pause that the server asked for, in seconds."""

    def __init__(self, cause: str, wait: float | None = None) -> None:
        super().__init__(cause)
        self.wait = wait


class Unreachable(Setback):
    """No connection could be made."""


class Server(abc.ABC):
    """A backend that sends each call as its own request, `concurrency` of them at once."""

    batch = 1

    def __init__(self, llm: LLM, address: str, key_variable: str) -> None:
        self.llm, self.slots = llm, llm.concurrency
        self.address, self.key_variable = address, key_variable
        self._answered = False

    @abc.abstractmethod
    def reply(self, call: Call) -> Reply:
        """Make one request. Raises `Setback` or `InputError`."""

    def generate(self, calls: Sequence[Call]) -> list[Reply]:
        return [self.patiently(self.reply, call) for call in calls]

    def patiently(self, request: Callable[..., T], *args: object) -> T:
        """The result of a request, tried again after each setback until patience runs out."""
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(Setback),
            stop=self._give_up,
            wait=_pause,
            reraise=True,
        )
        try:
            result = retrying(request, *args)
        except Setback as setback:
            raise self.fatal(f"{setback}. Gave up after repeated tries.") from None
        self._answered = True
        return result

    def failure(self, status: int, detail: str, retry_after: str | None = None) -> Exception:
        """The exception for an HTTP error status."""
        said = f"HTTP {status}: {' '.join(self._redacted(detail).split()):.300}"
        if status == 402 or (status == 429 and "insufficient_quota" in detail):
            return self.fatal(f"the quota is spent ({said}). Add credit.")
        if status in (401, 403):
            return self.fatal(f"the key was refused ({said}). Check {self.key_variable}.")
        if status == 404:
            remedy = f"Run: ollama pull {self.llm.name}"
            if self.llm.backend != "ollama":
                remedy = "Check its name, and that the base URL ends in /v1."
            return self.fatal(f"the model {self.llm.name!r} was not found ({said}). {remedy}")
        if status in (408, 409, 429) or status >= 500:
            seconds = re.fullmatch(r"\d+(\.\d+)?", retry_after or "")
            cause = "the rate limit was hit" if status == 429 else "the server failed"
            return Setback(f"{cause} ({said})", float(seconds.group()) if seconds else None)
        return self.fatal(f"the request was rejected ({said}).")

    def unreachable(self) -> Setback:
        return Unreachable("the server is unreachable, so check the address and that it is running")

    def timed_out(self) -> Setback:
        return Setback(f"the request timed out after {self.llm.timeout:g} s")

    def fatal(self, cause: str) -> Exception:
        return jaxod.InputError(self._redacted(f"At {self.address}, {cause}"))

    def _redacted(self, text: str) -> str:
        """Servers quote a wrong key back, and an address can hold a password."""
        if key := os.environ.get(self.key_variable, "").strip():
            text = re.sub(rf"(?<!\w){re.escape(key)}(?!\w)", "***", text)
        return re.sub(r"(?<=://)[^/\s]*@", "", text)

    def _give_up(self, state: tenacity.RetryCallState) -> bool:
        unheard = isinstance(_setback(state), Unreachable) and not self._answered
        return state.attempt_number >= (TRIES_BEFORE_CONTACT if unheard else TRIES)


def _setback(state: tenacity.RetryCallState) -> BaseException | None:
    return state.outcome.exception() if state.outcome else None


def _pause(state: tenacity.RetryCallState) -> float:
    asked = getattr(_setback(state), "wait", None)
    return BACKOFF(state) if asked is None else min(asked, LONGEST_WAIT)
