"""The language model's client, against a service on loopback."""

from dataclasses import replace

import pytest
from jumar._llm import Conversation, LanguageModel, LanguageModelError, python_in
from scripted_model import Reply, scripted_model

QUESTION = [{"role": "user", "content": "?"}]


def test_there_is_no_model_unless_one_is_named():
    assert LanguageModel.from_environment() is None


def test_a_conversation_carries_its_history_and_only_its_own_key(monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, "for-another-service")
    monkeypatch.setenv("LLM_MODEL", "small")
    with scripted_model(monkeypatch, "<think>hm</think> one", "two") as requests:
        conversation = Conversation(LanguageModel.from_environment(), "be brief")
        assert [conversation.ask("a"), conversation.ask("b")] == ["one", "two"]
    assert [it["content"] for it in requests[1]["messages"]] == ["be brief", "a", "one", "b"]
    assert requests[1]["model"] == "small"
    assert "for-another-service" not in str(requests)


@pytest.mark.parametrize(
    "first", [Reply(status=500), Reply(status=429), Reply(""), Reply(None), Reply("def f(", finish_reason="length")]
)
def test_a_passing_fault_is_retried(monkeypatch, first):
    with scripted_model(monkeypatch, first, "fine") as requests:
        assert LanguageModel.from_environment().reply(QUESTION) == "fine"
    assert ("cut off" in requests[1]["messages"][-1]["content"]) == (first.finish_reason == "length")


@pytest.mark.parametrize(
    ("reply", "tries", "words"),
    [
        (Reply(status=503, body=b'{"error": "the key secret is busy"}'), 3, "answered 503"),
        (Reply(status=401), 1, "check LLM_API_KEY"),
        (Reply(" \n"), 3, "was empty"),
        (Reply("<think>and so on"), 3, "was empty"),
        (Reply("def f(", finish_reason="length"), 3, "was cut off"),
        (Reply(body=b'{"choices": []}'), 1, "no chat completion"),
        (Reply(body=b"<html>"), 1, "no chat completion"),
    ],
)
def test_a_lasting_fault_is_named_after_a_few_tries(monkeypatch, reply, tries, words):
    monkeypatch.setenv("LLM_API_KEY", "secret")
    with scripted_model(monkeypatch, reply) as requests, pytest.raises(LanguageModelError, match=words) as raised:
        LanguageModel.from_environment().reply(QUESTION)
    assert len(requests) == tries
    assert "secret" not in str(raised.value)


def test_a_service_that_never_answers_is_given_up(monkeypatch):
    with scripted_model(monkeypatch, Reply(never=True)), pytest.raises(LanguageModelError, match="no answer"):
        replace(LanguageModel.from_environment(), timeout_s=0.2, retries=0).reply(QUESTION)


def test_an_address_without_a_scheme_is_refused():
    with pytest.raises(LanguageModelError, match="must start with http"):
        LanguageModel("v1").reply(QUESTION)


def test_code_is_taken_from_among_prose():
    assert python_in("Run\r\n```sh\r\nls -l --all\r\n```\r\non\r\n```python\r\nx = 1\r\n```\r\nthen") == "x = 1\n"
    assert python_in("x = 1") == "x = 1\n"
