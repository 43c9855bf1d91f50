"""Each request body is checked against that provider's own SDK types."""

import json

import pytest
from pydantic import TypeAdapter

from memory_steward.v1 import router_pb2
from memory_steward.v1.verdict_pb2 import MODE_ENGINEERING
from tests.support.assembly import assemble, texts
from tests.support.memory import record


def conforms(body, params):
    """The SDKs type their lists as Iterable, which pydantic checks only as they are read."""

    def read(value):
        if isinstance(value, dict):
            return {name: read(inner) for name, inner in value.items()}
        return value if isinstance(value, str | int) else [read(inner) for inner in value]

    adapter = TypeAdapter(params)
    return read(adapter.validate_python(body)) == body


def openai_chat(body):
    from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming

    assert conforms(body, CompletionCreateParamsNonStreaming)
    return [message["content"] for message in body["messages"]]


def openai_responses(body):
    from openai.types.responses.response_create_params import ResponseCreateParamsNonStreaming

    assert conforms(body, ResponseCreateParamsNonStreaming)
    return body["instructions"], body["input"][0]["content"]


def anthropic(body):
    from anthropic.types.message_create_params import MessageCreateParamsNonStreaming

    assert conforms(body, MessageCreateParamsNonStreaming)
    return body["system"], body["messages"][0]["content"]


def gemini(body):
    from google.genai import types

    [content] = [types.Content.model_validate(content) for content in body.pop("contents")]
    types.GenerateContentConfig.model_validate(body.pop("generationConfig", {}) | body)
    assert content.role == "user"
    return body["systemInstruction"]["parts"][0]["text"], content.parts[0].text


@pytest.mark.parametrize("limit", [0, 300])
@pytest.mark.parametrize("checked", [openai_chat, openai_responses, anthropic, gemini])
async def test_an_adapter_only_carries_the_envelope(api, checked, limit):
    provider = f"PROVIDER_{checked.__name__.upper()}"
    reply = await assemble(api, "Hi", provider=provider, model="m", max_output_tokens=limit)
    system, user = map(json.loads, checked(json.loads(reply.provider_request_json)))
    assert len(system) == 3
    assert [*system.items(), *user.items()] == list(json.loads(reply.envelope_json).items())
    assert reply.envelope_json == (await assemble(api, "Hi")).envelope_json
    assert (":300" in reply.provider_request_json) == bool(limit)


async def test_openai_chat_can_take_the_envelope_as_one_system_message(api):
    reply = await assemble(
        api, "Hi", provider=router_pb2.PROVIDER_OPENAI_CHAT, model="m", single_system_message=True
    )
    assert openai_chat(json.loads(reply.provider_request_json)) == [reply.envelope_json]


async def test_the_system_prefix_keeps_its_bytes_over_twenty_turns(api):
    prefixes, contexts = set(), set()
    for number in range(20):
        text = f"Our service number {number} listens on port {8000 + number}. Is that wise?"
        reply = await assemble(
            api,
            text,
            session_id="s1",
            mode_override=MODE_ENGINEERING,
            provider=router_pb2.PROVIDER_ANTHROPIC,
        )
        prefixes.add(json.loads(reply.provider_request_json)["system"])
        contexts.add(tuple(texts(reply)))
        await record(api, text, output="It is.")
    assert len(prefixes) == 1
    assert len(contexts) > 1
