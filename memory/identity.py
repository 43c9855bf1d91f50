"""Whose memory it is. Every stored key and every read carries one of these."""

from dataclasses import dataclass, field
from hashlib import blake2b

from memory.errors import InputTooLarge, InvalidInput

DEFAULT_TENANT = "default"
MAX_ID_LENGTH = 256


def digest(*parts: str) -> str:
    """A key that is safe in any store, and differs whenever any part does."""
    framed = "".join(f"{len(part)}:{part}" for part in parts)
    return blake2b(framed.encode(), digest_size=16).hexdigest()


def checked_id(name: str, value: str, *, required: bool = True) -> str:
    """Return a caller's id unchanged, or say what is wrong with it."""
    if required and not value.strip():
        raise InvalidInput(f"{name} is empty: set it.", field=name)
    if len(value) > MAX_ID_LENGTH:
        raise InputTooLarge(f"{name} is longer than {MAX_ID_LENGTH} characters.", field=name)
    if "\0" in value:
        raise InvalidInput(f"{name} contains a NUL character: remove it.", field=name)
    return value


@dataclass(frozen=True, slots=True)
class Owner:
    """One user of one tenant."""

    tenant: str
    user: str
    key: str = field(init=False, compare=False)

    def __post_init__(self) -> None:
        checked_id("user_id", self.user)
        object.__setattr__(self, "key", digest(self.tenant, self.user))


@dataclass(frozen=True, slots=True)
class Conversation:
    owner: Owner
    session_id: str

    def __post_init__(self) -> None:
        checked_id("session_id", self.session_id)


@dataclass(frozen=True, slots=True)
class Revision:
    """How often each part of a user's memory has changed. Caches follow these counters.

    `epoch` moves with every `Forget`. Work that began in an earlier epoch must not be stored.
    """

    turns: int = 0
    facts: int = 0
    graph: int = 0
    epoch: int = 0
