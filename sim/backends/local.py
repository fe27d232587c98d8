"""A Hugging Face chat model in this process, generating in padded batches."""

import contextlib
import functools
import threading
from collections.abc import Iterator, Sequence
from typing import Any

import jinja2
import torch
import transformers

import jaxod
from sim.backends.calls import Call, Reply
from sim.settings import LLM


class SeededSampling(transformers.LogitsProcessor):
    """Sample each row of a batch from its own seed, so that its batch mates do not matter.

    The chosen token is left as the only finite score, for greedy decoding to pick up.
    """

    def __init__(self, seeds: Sequence[int], temperature: float, top_p: float) -> None:
        self.generators = [torch.Generator().manual_seed(seed) for seed in seeds]
        self.temperature, self.top_p = temperature, top_p

    def __call__(self, input_ids: Any, scores: Any) -> Any:
        # Sorting a whole vocabulary costs as much as a small model's forward pass.
        top = (scores / self.temperature).softmax(-1).topk(min(256, scores.shape[-1]))
        nucleus = top.values * (top.values.cumsum(-1) - top.values < self.top_p)
        cumulative = nucleus.cumsum(-1)
        draws = torch.stack([torch.rand(1, generator=each) for each in self.generators])
        picks = torch.searchsorted(cumulative, draws.to(scores.device) * cumulative[:, -1:])
        return torch.full_like(scores, -torch.inf).scatter(-1, top.indices.gather(-1, picks), 0)


class LocalModel:
    """The `transformers` backend. The weights are loaded at the first call."""

    slots = 1

    def __init__(self, llm: LLM) -> None:
        self.llm, self.batch = llm, llm.concurrency
        self.lock = threading.Lock()  # a Dask worker may call from several threads
        with self._loading():
            self.config = transformers.AutoConfig.from_pretrained(llm.name)
            self.tokenizer: Any = transformers.AutoTokenizer.from_pretrained(
                llm.name, padding_side="left"
            )
            if not self.tokenizer.chat_template:
                raise ValueError("It has no chat template, so it is not a chat model.")
        self.tokenizer.pad_token = self.tokenizer.pad_token or self.tokenizer.eos_token
        self.context = getattr(self.config.get_text_config(), "max_position_embeddings", None)

    @functools.cached_property
    def model(self) -> Any:
        device = torch.accelerator.current_accelerator(check_available=True)
        dtype = self.llm.dtype or ("auto" if device else "float32")
        loader: Any = transformers.AutoModelForCausalLM
        if type(self.config) in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING:
            loader = transformers.AutoModelForImageTextToText  # used here for text alone
        with self._loading():
            return loader.from_pretrained(self.llm.name, dtype=dtype).to(device or "cpu")

    @functools.cached_property
    def ends(self) -> set[int]:
        """The tokens that end an answer."""
        ends = self.model.generation_config.eos_token_id
        return {self.tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])} - {None}

    @contextlib.contextmanager
    def _loading(self) -> Iterator[None]:
        transformers.logging.disable_progress_bar()
        try:
            yield
        except (OSError, ValueError, ImportError, torch.OutOfMemoryError) as error:
            cause = str(error).strip().partition("\n")[0]
            raise jaxod.InputError(
                f"Cannot load the model {self.llm.name!r}. {cause} "
                "Give the name of a chat model on huggingface.co, or its folder."
            ) from error

    def generate(self, calls: Sequence[Call]) -> list[Reply]:
        with self.lock:
            prompts = [self._prompt(call) for call in calls]
            inputs = self.tokenizer(
                prompts, padding=True, add_special_tokens=False, return_tensors="pt"
            ).to(self.model.device)
            width = inputs["input_ids"].shape[1]
            if self.context and width + self.llm.max_tokens > self.context:
                raise self.llm.overflow(self.context)
            outputs = self._continue(inputs, [call.seed for call in calls])[:, width:].tolist()
            lengths = inputs["attention_mask"].sum(1).tolist()
            return [self._reply(*row) for row in zip(prompts, lengths, outputs, strict=True)]

    def _continue(self, inputs: Any, seeds: list[int]) -> Any:
        sampling = SeededSampling(seeds, self.llm.temperature, self.llm.top_p)
        try:
            return self.model.generate(
                input_ids=inputs["input_ids"],
                attention_mask=inputs["attention_mask"],
                max_new_tokens=self.llm.max_tokens,
                do_sample=False,
                logits_processor=[sampling] if self.llm.temperature else [],
                pad_token_id=self.tokenizer.pad_token_id,
                eos_token_id=sorted(self.ends),
            )
        except torch.OutOfMemoryError as error:
            raise jaxod.InputError(
                f"A batch of {len(seeds)} does not fit in the GPU's memory. Lower the concurrency."
            ) from error

    def _prompt(self, call: Call) -> str:
        options = {"tokenize": False, "add_generation_prompt": True, "enable_thinking": False}
        try:
            return self.tokenizer.apply_chat_template(call.messages, **options)
        except jinja2.TemplateError as error:
            if plainer := call.without_system():
                return self._prompt(plainer)
            raise jaxod.InputError(
                f"The chat template of {self.llm.name!r} rejects the prompt: {error}"
            ) from error

    def _reply(self, prompt: str, prompt_tokens: int, tokens: list[int]) -> Reply:
        end = next((i for i, token in enumerate(tokens) if token in self.ends), len(tokens))
        text = self.tokenizer.decode(tokens[:end], skip_special_tokens=True)
        if prompt.rstrip().endswith("<think>"):  # the template opened the thought for the model
            text = f"<think>{text}"
        cut = end == len(tokens)
        return Reply(text, cut=cut, prompt_tokens=prompt_tokens, reply_tokens=end)
