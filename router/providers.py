"""Provider adapters. They are transport only: no block is renamed, reordered or added to."""

from dataclasses import dataclass
from enum import StrEnum

from memory.envelope import to_json
from memory.errors import InvalidInput
from router.budget import Measured

# Anthropic refuses a request that has no limit.
_ANTHROPIC_MAX_TOKENS = 4_096


class Provider(StrEnum):
    OPENAI_CHAT = "openai_chat"
    OPENAI_RESPONSES = "openai_responses"
    ANTHROPIC = "anthropic"
    GEMINI = "gemini"


@dataclass(frozen=True, slots=True)
class Delivery:
    """How the caller wants the envelope sent."""

    provider: Provider | None = None
    model: str = ""
    max_output_tokens: int = 0
    single_system_message: bool = False

    def __post_init__(self) -> None:
        if self.single_system_message and self.provider is not Provider.OPENAI_CHAT:
            raise InvalidInput(
                "single_system_message needs PROVIDER_OPENAI_CHAT: the others refuse it.",
                field="single_system_message",
            )


def adapt(prompt: Measured, delivery: Delivery) -> tuple[str, int]:
    """The request body, or "" with no provider, and the tokens of what is sent."""
    if delivery.provider is None:
        return "", prompt.whole_tokens
    single = delivery.single_system_message
    system = "".join(prompt.text.whole if single else prompt.text.system)
    body = _body(delivery.provider, delivery, system, "".join(prompt.text.user))
    request = to_json({name: value for name, value in body.items() if value})
    return request, prompt.whole_tokens if single else prompt.split_tokens


def _body(provider: Provider, delivery: Delivery, system: str, user: str) -> dict[str, object]:
    model, limit = delivery.model, delivery.max_output_tokens
    turn = [] if delivery.single_system_message else [{"role": "user", "content": user}]
    match provider:
        case Provider.OPENAI_CHAT:
            messages = [{"role": "system", "content": system}, *turn]
            return {"model": model, "messages": messages, "max_completion_tokens": limit}
        case Provider.OPENAI_RESPONSES:
            return {
                "model": model,
                "instructions": system,
                "input": turn,
                "max_output_tokens": limit,
            }
        case Provider.ANTHROPIC:
            limit = limit or _ANTHROPIC_MAX_TOKENS
            return {"model": model, "system": system, "messages": turn, "max_tokens": limit}
        case Provider.GEMINI:
            return {
                "systemInstruction": {"parts": [{"text": system}]},
                "contents": [{"role": "user", "parts": [{"text": user}]}],
                "generationConfig": {"maxOutputTokens": limit} if limit else None,
            }
