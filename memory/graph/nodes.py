"""People and entities, with what is believed of them and what they did lately."""

from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Self
from unicodedata import normalize

import orjson

from memory.identity import Owner, digest


def node_id(owner: Owner, name: str) -> str:
    """Letter case, spacing and the encoding of accents do not make another node."""
    return digest(owner.key, *normalize("NFC", name).casefold().split())[:16]


@dataclass(frozen=True, slots=True)
class Relation:
    """`target` is another node's name."""

    relation: str
    target: str


@dataclass(frozen=True, slots=True)
class Activity:
    at: datetime
    text: str


@dataclass(frozen=True, slots=True)
class Node:
    """`activity` is newest first. Only people have addresses, authority and relationship value."""

    id: str
    name: str
    person: bool = False
    description: str = ""
    aliases: tuple[str, ...] = ()
    addresses: tuple[str, ...] = ()
    authority: float | None = None
    relationship_value: float | None = None
    beliefs: tuple[str, ...] = ()
    relations: tuple[Relation, ...] = ()
    activity: tuple[Activity, ...] = ()

    @property
    def weight(self) -> float:
        """Who comes first when there is not room for all."""
        return (self.authority or 0) + (self.relationship_value or 0)

    def to_json(self) -> str:
        return orjson.dumps(asdict(self)).decode()

    @classmethod
    def from_json(cls, text: str) -> Self:
        fields = orjson.loads(text)
        fields["relations"] = [Relation(**relation) for relation in fields["relations"]]
        fields["activity"] = [
            Activity(datetime.fromisoformat(entry["at"]), entry["text"])
            for entry in fields["activity"]
        ]
        lists = {name: tuple(value) for name, value in fields.items() if isinstance(value, list)}
        return cls(**fields | lists)
