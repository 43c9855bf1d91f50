"""Finding the people and entities that a text names."""

import re
from collections.abc import Iterable, Iterator

from memory import lexical
from memory.graph.nodes import Node

# First names that are everyday words too. Like stop words, they count only when written as names.
_EVERYDAY = lexical.STOP_WORDS | frozenset(
    """april art august bill chase dawn dean drew faith frank go grace grant hope jack joy june
    mark max may miles page pat ray rich rob rose ruby sue summer""".split()  # noqa: SIM905
)
_TITLES = frozenset({"dr", "mr", "mrs", "ms", "prof", "sir", "the"})
# From Thai upwards lie the scripts without spaces, in which a name is any run of characters.
_FIRST_UNSPACED = "\u0e00"

Units = tuple[str, ...]


def units(text: str) -> Units:
    found: list[str] = []
    for word in lexical.words(text.replace("_", " ")):
        found += word if word[0] >= _FIRST_UNSPACED else [word.removesuffix("'s")]
    return tuple(found)


class Names:
    """Whole words in any letter case. Where names overlap, the longest wins."""

    def __init__(self, nodes: Iterable[Node]) -> None:
        self._named: dict[Units, list[tuple[Node, str]]] = {}
        first_names: dict[Units, list[tuple[Node, str]]] = {}
        for node in nodes:
            for name in (node.name, *node.aliases, *node.addresses):
                self._named.setdefault(units(name), []).append((node, name))
            if node.person and len(first := _first_name(node.name)) > 1:
                first_names.setdefault(units(first), []).append((node, first))
        # Two people called Dana need their surnames.
        self._named = {k: v for k, v in first_names.items() if len(v) == 1} | self._named
        self._named.pop((), None)
        self._longest: dict[str, int] = {}
        for name_units in self._named:
            first = name_units[0]
            self._longest[first] = max(len(name_units), self._longest.get(first, 0))

    def within(self, text: str) -> list[Node]:
        """In the order in which the text first names them."""
        if not self._named:
            return []
        return list({node.id: node for node in self._scan(text)}.values())

    def exactly(self, name: str) -> list[Node]:
        """Those with this very name, alias or address."""
        return [node for node, _ in self._named.get(units(name), ())]

    def _scan(self, text: str) -> Iterator[Node]:
        words = units(text)
        free = 0
        for start, word in enumerate(words):
            if start < free or word not in self._longest:
                continue
            for end in range(min(len(words), start + self._longest[word]), start, -1):
                if matches := self._named.get(words[start:end]):
                    everyday = _EVERYDAY.issuperset(words[start:end])
                    yield from (
                        node for node, name in matches if not everyday or _as_a_name(name, text)
                    )
                    free = end
                    break


def _first_name(name: str) -> str:
    """Of "Dr. Dana Whitfield" or "Whitfield, Dana"."""
    parts = name.rpartition(",")[2].split()
    return next((part for part in parts if part.rstrip(".").casefold() not in _TITLES), "")


def _as_a_name(name: str, text: str) -> bool:
    """ "Ask Will" names him and "Will it rain?" does not: any word may start with a capital."""
    inside = "" if name.isupper() else r"(?<=[\w,] )"
    return re.search(rf"{inside}\b{re.escape(name)}\b", text) is not None
