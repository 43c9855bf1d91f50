"""Finding the user's turn in OpenAI chat messages, and putting the prompt in its place."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from typing import Any

from memory_steward.text import well_formed

Message = Mapping[str, Any]

_TOOL_ROLES = ("tool", "function")
_IN_PARTS = "The parts of this message that follow."
_INSTRUCTION = re.compile(r'"current_objective":\s*\{\s*"instruction":\s*(?=")')


@dataclass(frozen=True)
class UserTurn:
    position: int
    text: str
    # How many turns the messages hold before this one.
    earlier: int
    # Digests of the first user message, and of all of them up to this one.
    opening: str
    chain: str
    # The model has already spoken in this turn, as in a tool loop, and `said` is its text.
    continued: bool
    said: tuple[str, ...]


def user_turn(messages: Sequence[Message]) -> UserTurn | None:
    """The last thing that the user sent, unless it has no text."""
    positions = [place for place in range(len(messages)) if _from_user(messages, place)]
    if not positions or not (text := _text_of(messages[positions[-1]])).strip():
        return None
    chain, opening = blake2b(digest_size=16), ""
    for place in positions:
        _absorb(chain, messages[place])
        opening = opening or chain.hexdigest()
    later = [one for one in messages[positions[-1] :] if one.get("role") == "assistant"]
    said = tuple(filter(None, map(_text_of, later)))
    return UserTurn(
        positions[-1], text, len(positions) - 1, opening, chain.hexdigest(), bool(later), said
    )


def with_prompt(
    messages: Sequence[Message], position: int, system: str, user: str
) -> list[Message]:
    """Copy the messages, adding the system text and replacing the text of the user's turn."""
    merged = list(messages)
    turn, first = merged[position], merged[0]
    merged[position] = {**turn, "content": _in_envelope(turn["content"], user)}
    if first.get("role") not in ("system", "developer"):
        return [{"role": "system", "content": system}, *merged]
    # Many chat templates refuse a second system message.
    own = first.get("content")
    if isinstance(own, list):
        merged[0] = {**first, "content": [*own, {"type": "text", "text": system}]}
    else:
        merged[0] = {**first, "content": f"{own}\n\n{system}" if own else system}
    return merged


def quoted_turn(sent: Sequence[Message], *, in_envelope: bool) -> str:
    """The user's text as it went to the model, after whatever masked it. Empty if it is gone."""
    places = (place for place in reversed(range(len(sent))) if _from_user(sent, place))
    message = next((sent[place] for place in places), {})
    text = _text_of(message)
    if not in_envelope:
        return text
    if not (found := _INSTRUCTION.search(text)):
        return ""
    instruction = json.JSONDecoder().raw_decode(text, found.end())[0]
    return _text_of({"content": _parts(message)[1:]}) if instruction == _IN_PARTS else instruction


def _text_of(message: Message) -> str:
    return well_formed("\n".join(part["text"] for part in _parts(message) if _is_text(part)))


def _in_envelope(content: Any, envelope: str) -> Any:
    if isinstance(content, str):
        return envelope
    if sum(map(_is_text, content)) == 1:
        return [{**part, "text": envelope} if _is_text(part) else part for part in content]
    # Texts between images mean what they do by their order, so they stay, and are not sent twice.
    blocks = json.loads(envelope)
    blocks["current_objective"]["instruction"] = _IN_PARTS
    text = json.dumps(blocks, ensure_ascii=False, separators=(",", ":"))
    return [{"type": "text", "text": text}, *content]


def _from_user(messages: Sequence[Message], place: int) -> bool:
    """Agents also use the user's role to hand back what a tool gave, such as a screenshot."""
    message = messages[place]
    if message.get("role") != "user":
        return False
    if isinstance(message.get("content"), list):
        kinds = {part.get("type") for part in message["content"]}
        after_tool = place > 0 and messages[place - 1].get("role") in _TOOL_ROLES
        return "tool_result" not in kinds and not (after_tool and "text" not in kinds)
    return True


def _absorb(chain: blake2b, message: Message) -> None:
    """Clients move cache marks and rewrap text between rounds, so only the content counts."""
    for part in _parts(message):
        content = part.get(part.get("type"))
        if not isinstance(content, str):
            content = _sample(content)
        chain.update(f"{len(content)}:{content}".encode(errors="surrogatepass"))
    chain.update(b";")


def _sample(attachment: Any) -> str:
    """Enough to tell attachments apart, without hashing megabytes on every request."""
    values = attachment.values() if isinstance(attachment, Mapping) else ()
    texts = sorted(value for value in values if isinstance(value, str))
    return "".join(f"{len(text)}:{text[:: len(text) // 2048 + 1]}" for text in texts)


def _parts(message: Message) -> Any:
    content = message.get("content")
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def _is_text(part: Mapping[str, Any]) -> bool:
    return part.get("type") == "text" and isinstance(part.get("text"), str)
