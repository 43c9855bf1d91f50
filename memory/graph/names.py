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
# What follows a first name in a title such as "Dana Weekly Sync", or in "ask Dana Monday".
_NO_SURNAMES = lexical.STOP_WORDS | frozenset(
    """monday tuesday wednesday thursday friday saturday sunday today tomorrow daily weekly monthly
    sync call meeting review catch check""".split()  # noqa: SIM905
)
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
        matches = {(node.id, name): (node, name, plain) for node, name, plain in self._scan(text)}
        meant = (node for node, name, plain in matches.values() if _meant(node, name, text, plain))
        return list({node.id: node for node in meant}.values())

    def exactly(self, name: str) -> list[Node]:
        """Those with this very name, alias or address."""
        matches = self._named.get(units(name), ())
        return list({node.id: node for node, _ in matches}.values())

    def _scan(self, text: str) -> Iterator[tuple[Node, str, bool]]:
        """Each node whose name's words occur, that name, and whether they are everyday words."""
        words = units(text)
        free = 0
        for start, word in enumerate(words):
            if start < free or word not in self._longest:
                continue
            for end in range(min(len(words), start + self._longest[word]), start, -1):
                if matches := self._named.get(words[start:end]):
                    everyday = _EVERYDAY.issuperset(words[start:end])
                    yield from ((node, name, everyday) for node, name in matches)
                    free = end
                    break


def _first_name(name: str) -> str:
    """Of "Dr. Dana Whitfield" or "Whitfield, Dana"."""
    parts = name.rpartition(",")[2].split()
    return next((part for part in parts if part.rstrip(".").casefold() not in _TITLES), "")


def _meant(node: Node, name: str, text: str, everyday: bool) -> bool:
    # Signs are not words, and only they tell C++ from C#.
    if name[-1] in "+#":
        return name.casefold() in text.casefold()
    if node.person and name not in (node.name, *node.aliases, *node.addresses):
        # A first name that is followed by another surname is somebody else's.
        surnames = re.findall(rf"(?i:\b{re.escape(name)}\b)(?: ([A-Z][a-z]+))?", text)
        if surnames and all(word and word.casefold() not in _NO_SURNAMES for word in surnames):
            return False
    return not everyday or _as_a_name(name, text)


def _as_a_name(name: str, text: str) -> bool:
    """ "Ask Will" names him and "Will it rain?" does not: any word may start with a capital."""
    inside = "" if name.isupper() else r"(?<=[\w,] )"
    return re.search(rf"{inside}\b{re.escape(name)}\b", text) is not None
