"""Two statements side by side: what they share, what differs, and how each is worded."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from steward.admission import vocabulary as known
from steward.admission.reading import Reading, Word

CHANGES = frozenset({"now", "instead", "new", "change"})
DENIALS = frozenset({"end", "not"})

_ALIKE = {"my": "the", "our": "the", "are": "is", "am": "is", "we": "i", "an": "a"}
_HOW_MANY = {"many": known.OPEN_VERBS, "one": known.ATTRIBUTES, "a": frozenset({"a", "an"})}
_HOME = re.compile(r"^(?:i|we)(?: am| are)?(?: now)? (?:live|based) in \w+(?: now)?$")
_CLOSENESS_STEPS = (0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8)


class Side:
    """One statement in the light of the other. `own` is the content that the other lacks."""

    def __init__(self, reading: Reading, other: Reading) -> None:
        self.reading = reading
        self.own = {word for word in reading.content if word.term not in other.implied}
        self.shared = [word for word in reading.content if word not in self.own]
        self.cues = {word.cue for word in reading.words if word.term not in other.terms} - {""}
        self._other = other

    def overlap(self, words: Sequence[Word]) -> str:
        """Whether the other statement has the same phrase, another, or one that differs in part."""
        own = [word in self.own for word in words]
        if not any(own):
            return "same" if own else "none"
        return "other" if all(own) else "head" if own[-1] else "modifier"

    def frame(self) -> list[str]:
        """What is left without its own content and its cues."""
        return [word.term for word in self.reading.words if word not in self.own and not word.cue]

    def traits(self) -> Iterator[str]:
        reading = self.reading
        plain = [word for word in reading.content if word.sort in ("", "person")]
        yield f"subject {self.overlap(reading.subject)}"
        yield f"plain {min(sum(word in self.own for word in plain), 3)}"
        yield f"first {self.overlap(reading.content[:1])}"
        yield f"last {self.overlap(reading.content[-1:])}"
        yield from (f"own {sort}" for sort in sorted({word.sort for word in self.own} - {""}))
        yield from (f"shared {sort}" for sort in sorted({word.sort for word in self.shared}))
        yield from (f"cue {cue}" for cue in sorted(self.cues))
        for marker in ("for", "to", "from", "<end>", "<not>", "<change>"):
            if phrase := reading.after(marker):
                yield f"{marker} {self.overlap(phrase)}"
        for first, second in pairwise(reading.words):
            compound = (
                first.content and second.content and "number" not in (first.sort, second.sort)
            )
            if compound and (overlap := self.overlap((first, second))) in ("head", "modifier"):
                yield f"compound {overlap}"
        for name, words in _HOW_MANY.items():
            if found := [word for word in reading.words if word.text in words]:
                yield f"{name} {found[0].term in self._other.terms}"
        if "," in reading.texts:
            yield "comma"

    def wording(self) -> Iterator[str]:
        """Its words, and its shape: "^ the = is <change> to +name $"."""
        shapes = ["^"]
        for word in self.reading.words:
            yield f"{'=' if word.term in self._other.terms else '+'}{word.term}"
            if word.content:
                shape = f"+{word.sort}" if word in self.own else "="
            else:
                shape = f"<{word.cue}>" if word.cue else _ALIKE.get(word.text, word.text)
            if shape != shapes[-1]:
                shapes.append(shape)
        shapes.append("$")
        yield from map(" ".join, pairwise(shapes))
        yield from map(" ".join, zip(shapes, shapes[1:], shapes[2:], strict=False))


class Comparison:
    def __init__(self, old: Reading, new: Reading, closeness: float) -> None:
        self.old, self.new = Side(old, new), Side(new, old)
        self.closeness = closeness
        self.topics = old.topics & new.topics

    def features(self) -> list[str]:
        """A trait counts again with the tone, since "now" or "no longer" changes its meaning."""
        cues = self.new.cues
        tone = "denies" if cues & DENIALS else "changes" if cues & CHANGES else "states"
        traits = [
            *(f"old {trait}" for trait in self.old.traits()),
            *(f"new {trait}" for trait in self.new.traits()),
            *self._common_ground(),
            *self._differences(),
        ]
        return [
            tone,
            *traits,
            *(f"{tone}: {trait}" for trait in traits),
            *(f"was {wording}" for wording in self.old.wording()),
            *(f"is {wording}" for wording in self.new.wording()),
        ]

    def names_another_home(self) -> bool:
        """Users say where they live, with one city in place of another, or one country."""
        old, new = self.old, self.new
        kinds = [word.kind for side in (old, new) for word in side.own]
        return (
            len(old.own) == len(new.own)
            and kinds in (["city", "city"], ["country", "country"])
            and old.frame() == new.frame()
            and old.reading.cues | new.reading.cues <= {"now"}
            and _HOME.search(" ".join(word.text for word in old.reading.words)) is not None
        )

    def _common_ground(self) -> Iterator[str]:
        old, new = self.old, self.new
        yield from (f"closer than {step}" for step in _CLOSENESS_STEPS if self.closeness > step)
        yield f"shares {min(3, len(old.shared))}"
        yield f"same topic {bool(self.topics)}"
        yield from (f"about {topic}" for topic in sorted(self.topics))
        old_subject, new_subject = (_terms(side.reading.subject) for side in (old, new))
        if new_subject & old.reading.terms - old_subject:
            yield from ("value becomes subject", f"value becomes subject {bool(new.own)}")
        if old_subject and old.own and not old_subject & _terms(old.own):
            yield f"subject named again {bool(new.own)}"
        left = new.reading.after("<end>", "<not>", "from", "replaced")
        if _terms(left) & _terms(old.reading.content[-1:]):
            yield "leaves the value"

    def _differences(self) -> Iterator[str]:
        old, new = sides = self.old, self.new
        subjects = " ".join(side.overlap(side.reading.subject) for side in sides)
        yield f"subjects {subjects}"
        before, after = ({word.kind for word in side.own} - {""} for side in sides)
        if before and after:
            yield f"same kind {bool(before & after)}"
        if before & after & known.EXCLUSIVE_KINDS:
            yield "exclusive"
        sorts = [{word.sort or "word" for word in side.own} for side in sides]
        yield f"differ in {[sorted(own) for own in sorts]}"
        swapped = sorts[0] & sorts[1]
        values = swapped - {"word", "person"}
        besides = [bool(own - values - {"unit"}) for own in sorts]
        yield f"besides {besides}"
        for sort in sorted(swapped):
            yield from (f"swaps {sort}", f"swaps {sort} {besides}", f"swaps {sort} {subjects}")
        same_frame = old.frame() == new.frame()
        if same_frame:
            yield from ("same frame", f"same frame {subjects} {sorted(swapped)}")
        only_the_value = same_frame or (values and not any(besides))
        if swapped and only_the_value and subjects in ("same same", "none none"):
            single = bool(old.reading.texts & new.reading.texts & known.ATTRIBUTES)
            measured = bool(values & {"number", "time"})
            yield from ("new value", f"new value {subjects}", f"new value {single} {measured}")
            if single or measured:
                yield "new value of one attribute"


def _terms(words: Iterable[Word]) -> set[str]:
    return {word.term for word in words}
