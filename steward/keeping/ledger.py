"""The rules by which facts come, are replaced and go. A ledger is a draft: it writes nothing."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from datetime import datetime

from memory.encoding import Encoder
from memory.errors import InputTooLarge
from memory.identity import digest
from memory.personal.facts import Fact, Statement
from memory.personal.features import Features, features_of

MAX_FACTS = 100_000


class Ledger:
    def __init__(self, stored: Mapping[str, Fact]) -> None:
        self._stored = stored
        # None marks a fact that is deleted.
        self.changed: dict[str, Fact | None] = {}

    def get(self, id: str) -> Fact | None:
        return self.changed[id] if id in self.changed else self._stored.get(id)

    def __iter__(self) -> Iterator[Fact]:
        return iter([fact for fact in {**self._stored, **self.changed}.values() if fact])

    @property
    def deleted(self) -> int:
        return sum(fact is None for fact in self.changed.values())

    def put(self, fact: Fact) -> Fact:
        if (known := self.get(fact.id)) is None and len(self._stored) >= MAX_FACTS:
            raise InputTooLarge(
                f"A user or space holds at most {MAX_FACTS:,} facts. Forget some first."
            )
        if fact != known:
            self.changed[fact.id] = fact
        return fact

    def add(self, statement: Statement, kind: str, standing: bool, features: Features) -> Fact:
        id = digest(statement.text, statement.said_at.isoformat(), statement.author)[:20]
        while self.get(id):
            id = digest(id)[:20]
        return self.put(Fact(id, kind, standing, (statement,), features))

    def restate(self, fact: Fact, statement: Statement) -> Fact:
        """A turn, or an author outside any turn, counts once for each wording."""
        statements = {_occasion(known): known for known in fact.statements}
        known = statements.get(_occasion(statement))
        if known is None or known.said_at < statement.said_at:
            statements[_occasion(statement)] = statement
        return self.put(replace(fact, statements=tuple(statements.values())))

    def retire(self, old: Fact, successor: str) -> None:
        self.put(replace(old, replaced_by=successor))

    def withdraw(self, gone: Callable[[Statement], bool], encoder: Encoder) -> None:
        """As if these statements had never been made.

        A fact that was also stated elsewhere stays, in the words used there. Any other is deleted,
        and what it had replaced takes its place.
        """
        successors: dict[str, str] = {}
        for fact in self:
            kept = tuple(statement for statement in fact.statements if not gone(statement))
            if not kept:
                successors[fact.id] = fact.replaced_by
                self.changed[fact.id] = None
            elif (text := kept[0].text) != fact.text:
                features = features_of(encoder.encode(text), text)
                self.put(replace(fact, statements=kept, features=features))
            elif len(kept) < len(fact.statements):
                self.put(replace(fact, statements=kept))
        self._relink(successors)

    def erase(self, id: str) -> list[Fact]:
        """Delete a fact, its earlier versions and the facts that carry their words; return them.

        "It runs on port 5432" is stored with the sentence before it, which says what "it" is.
        """
        earlier: dict[str, list[Fact]] = {}
        said_together: dict[datetime, list[tuple[Fact, str]]] = {}
        for fact in self:
            earlier.setdefault(fact.replaced_by, []).append(fact)
            for said in fact.statements:
                said_together.setdefault(said.said_at, []).append((fact, said.text))

        erased, doomed = [], [id]
        while doomed:
            if gone := self.get(doomed.pop()):
                self.changed[gone.id] = None
                erased.append(gone)
                doomed += [version.id for version in earlier.get(gone.id, ())]
                for said in gone.statements:
                    opening = f"{said.text.rstrip('.!')}. "
                    together = said_together[said.said_at]
                    doomed += [other.id for other, text in together if text.startswith(opening)]
        return erased

    def _relink(self, successors: Mapping[str, str]) -> None:
        orphans = [fact for fact in self if fact.replaced_by in successors]
        current = {fact.features.signature: fact for fact in self if not fact.replaced_by}
        for fact in orphans:
            successor, passed = fact.replaced_by, set()
            while successor in successors and successor not in passed:
                passed.add(successor)
                successor = successors[successor]
            self.retire(fact, successor)
            # After "A", "B", "A", taking B away must not leave two of A.
            if (
                not successor
                and (twin := current.setdefault(fact.features.signature, fact)) != fact
            ):
                self.retire(fact, twin.id)


def _occasion(statement: Statement) -> tuple[str, ...]:
    return (*statement.origin, statement.author, statement.text)
