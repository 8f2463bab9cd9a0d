"""The one client of a language model. Nothing leaves the machine unless `LLM_BASE_URL` is set."""

import os
import re
from dataclasses import dataclass, field
from typing import Any

from jumar._progress import working

_DEFAULT_NAME = "DeepSeek-V3.2"
_FENCED = re.compile(r"^(`{3,})[ \t]*(\w*)[^\n]*\n(.*?)^\1[ \t]*$", re.MULTILINE | re.DOTALL)
_THOUGHTS = re.compile(r"\A\s*<think>.*?(</think>|\Z)", re.DOTALL)
_CUT_SHORT = "Your reply was cut off before its end. Answer again, whole and more briefly."


class LanguageModelError(Exception):
    """The service gave no usable reply. The message names the cause and the way out, and never holds the key."""


@dataclass(frozen=True)
class LanguageModel:
    base_url: str
    name: str = _DEFAULT_NAME
    api_key: str = field(default="", repr=False)
    timeout_s: float = 600
    retries: int = 2  # for failed requests; and as many again for replies that are empty or cut off

    @classmethod
    def from_environment(cls) -> "LanguageModel | None":
        base_url, name, api_key = (os.environ.get(f"LLM_{it}", "").strip() for it in ("BASE_URL", "MODEL", "API_KEY"))
        return cls(base_url, name or _DEFAULT_NAME, api_key) if base_url else None

    def reply(self, messages: list[dict[str, str]]) -> str:
        for _ in range(1 + self.retries):
            with working(f"asking {self.name}"):
                text, is_cut = self._complete(messages)
            if text and not is_cut:
                return text
            if is_cut and messages[-1]["content"] != _CUT_SHORT:
                messages = [*messages, {"role": "user", "content": _CUT_SHORT}]
        fault = "cut off: raise the service's limit on output" if is_cut else "empty: check LLM_MODEL"
        raise LanguageModelError(f"{self.name} replied {1 + self.retries} times, and the last reply was {fault}")

    def _complete(self, messages: Any) -> tuple[str, bool]:
        try:
            import openai
        except ImportError:
            raise LanguageModelError("LLM_BASE_URL needs the `openai` package: `pip install openai`") from None
        if not self.base_url.startswith(("http://", "https://")):
            raise LanguageModelError("LLM_BASE_URL must start with http:// or https://, as in http://localhost:8000/v1")
        # The client would otherwise send this service what the environment holds for OpenAI's own.
        foreign: Any = {"OpenAI-Organization": openai.Omit(), "OpenAI-Project": openai.Omit()}
        try:
            with openai.OpenAI(
                base_url=self.base_url,
                api_key=self.api_key or "none",
                timeout=self.timeout_s,
                max_retries=self.retries,
                default_headers=foreign,
            ) as client:
                choice = client.chat.completions.create(model=self.name, messages=messages, temperature=0.1).choices[0]
                return _THOUGHTS.sub("", choice.message.content or "").strip(), choice.finish_reason == "length"
        except openai.APITimeoutError:
            fault = f"gave no answer in {self.timeout_s:g} s"
        except openai.APIConnectionError:
            fault = "cannot be reached: check the address, or unset it to work without a model"
        except openai.APIStatusError as error:
            advice = {401: "LLM_API_KEY", 403: "LLM_API_KEY", 404: "the address and LLM_MODEL"}.get(error.status_code)
            said = error.message.replace(self.api_key, "...") if self.api_key else error.message
            fault = f"answered {error.status_code}" + (f": check {advice}" if advice else f": {said[:300]}")
        except (openai.OpenAIError, AttributeError, IndexError, TypeError, ValueError):
            fault = "sent something that is no chat completion: the address usually ends in /v1"
        raise LanguageModelError(f"the service at LLM_BASE_URL {fault}")


class Conversation:
    """Each question follows the earlier ones and their answers, so that a model can be told what was wrong."""

    def __init__(self, model: LanguageModel, instructions: str) -> None:
        self._model = model
        self._messages = [{"role": "system", "content": instructions}]

    def ask(self, question: str) -> str:
        asked = [*self._messages, {"role": "user", "content": question}]
        answer = self._model.reply(asked)
        self._messages = [*asked, {"role": "assistant", "content": answer}]
        return answer


def python_blocks(reply: str) -> list[str]:
    fenced = _FENCED.findall(reply.replace("\r\n", "\n"))
    return [code for _, language, code in fenced if language in ("", "py", "python")]


def python_in(reply: str) -> str:
    """Its longest block of Python; or all of it, if it has no block."""
    return max(python_blocks(reply), key=len, default=reply + "\n")
