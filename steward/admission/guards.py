"""What the model of updates may never do, however sure it is: each would lose a true fact."""

from itertools import pairwise

from steward.admission import vocabulary as known
from steward.admission.comparison import CHANGES, DENIALS, Comparison, Side
from steward.admission.reading import Word

_RELATED = 0.15
_SAME_TOPIC = 0.5
_SAME_MEANING = 0.8
_TURNING_WORDS = frozenset({"from", "had", "will", "want", "can", "should"})


def may_replace(pair: Comparison) -> bool:
    """Not across topics or people, nor after "also". An LLM is held to this much too."""
    adds = "also" in pair.new.cues and not pair.new.cues & {"instead", "change", "end"}
    return pair.closeness > _RELATED and not adds and not _other_person(pair)


def is_wholly_at_stake(pair: Comparison) -> bool:
    """Whether the new statement is about the same thing as the old one, and about all of it."""
    old, new = pair.old, pair.new
    history = "past" in old.reading.cues and not old.reading.cues & CHANGES
    passing = "brief" in new.cues and not new.cues & (CHANGES | DENIALS)
    if (history and "instead" not in new.cues) or passing or "unsure" in new.cues:
        return False
    checks = (_unlinked, _same_value, _one_of_many, _other_thing, _other_use, _leaves_a_part)
    return not any(check(pair) for check in checks)


def may_restate(pair: Comparison) -> bool:
    """A duplicate is not stored, so it must bring no name, number, person or turn of its own."""
    old, new = sides = pair.old, pair.new
    before, after = (side.reading.cues & {"not", "end", "past", "also", "unsure"} for side in sides)
    if before != after or new.cues - {"still", "now"} or old.reading.signs != new.reading.signs:
        return False
    if any(word.sort not in ("", "unit") for word in (*old.own, *new.own)) or _reordered(pair):
        return False
    if (old.reading.texts ^ new.reading.texts) & _TURNING_WORDS:
        return False
    if not new.own:
        return True
    # Words of its own must stand for words of the old one, and not in the place of a value.
    reworded = bool(old.own) and old.frame() != new.frame()
    return reworded and pair.closeness > (_SAME_TOPIC if pair.topics else _SAME_MEANING)


def _unlinked(pair: Comparison) -> bool:
    """A new fact meets many old ones, and must not replace one just by announcing a change."""
    old, new = pair.old, pair.new
    shared = any(word.sort != "unit" for word in old.shared)
    named = new.shared and any(word.kind for word in old.own)
    return not (shared or named or pair.topics or pair.closeness > _SAME_TOPIC)


def _same_value(pair: Comparison) -> bool:
    """All of the old statement is said again, and none of it is denied."""
    old, new = pair.old, pair.new
    turned = (old.cues | new.cues) & {*DENIALS, "instead", "particle", "past", "change"}
    return not (old.own or turned or _reordered(pair))


def _one_of_many(pair: Comparison) -> bool:
    """One can like, speak or support a new thing without giving up the old."""
    old, new = pair.old, pair.new
    verbs = {word.term for word in old.reading.words if word.text in known.OPEN_VERBS}
    if not verbs & new.reading.terms or "from" in new.reading.texts:
        return False
    exchanged = new.reading.texts & {"switched", "swapped", "replaced", "changed"}
    if exchanged or (old.cues | new.cues) & {*DENIALS, "instead", "particle"}:
        return False
    return not any(word.sort in ("number", "time", "quality") for word in old.own)


def _people(words: list[Word]) -> set[str]:
    return {word.term for word in words if word.sort == "person"}


def _other_person(pair: Comparison) -> bool:
    old, new = pair.old.reading, pair.new.reading
    named_again = any(word.sort == "name" for word in pair.old.shared)
    theirs = _people(old.subject) - new.terms and "i" not in old.texts and not named_again
    return bool(
        _people(new.subject) - old.terms or (theirs and ("i" in new.texts or _people(new.content)))
    )


def _other_thing(pair: Comparison) -> bool:
    """As "the orders service" is to "the inventory service"."""
    if not pair.old.reading.subject:
        return False
    before, after = _qualified(pair.old), _qualified(pair.new)
    if not pair.new.cues:
        # With no word of a change, "admin sessions" are not "sessions" either.
        before |= {word.term for word in pair.new.reading.subject}
    return bool(before & after & {word.term for word in pair.old.reading.subject})


def _qualified(side: Side) -> set[str]:
    """The shared nouns that follow a plain word of this side's own."""
    return {
        noun.term
        for word, noun in pairwise(side.reading.words)
        if word in side.own and not word.sort and noun.content and noun not in side.own
    }


def _other_use(pair: Comparison) -> bool:
    """As "Go for services" is to "Python for scripts", and "at work" to "at home"."""
    sides = pair.old, pair.new
    if pair.new.reading.texts & {"swapped", "traded"} or "end" in pair.new.cues:
        return False
    places = {word.text for side in sides for word in side.reading.after("at")}
    uses = [(side, side.reading.after("for")) for side in sides]
    return places == {"work", "home"} or all(
        use and use[0].sort not in ("number", "unit") and side.overlap(use) != "same"
        for side, use in uses
    )


def _leaves_a_part(pair: Comparison) -> bool:
    """Of "X and Y", each must be named again, or have a value of its own kind in its place."""
    kinds = {word.kind for word in pair.new.own} - {""}
    parts = pair.old.reading.parts()
    return len(parts) > 1 and not all(
        part[-1].kind in kinds or part[-1] not in pair.old.own for part in parts
    )


def _reordered(pair: Comparison) -> bool:
    """The same words in another order: "A calls B" and "B calls A"."""
    before, after = pair.old.frame(), pair.new.frame()
    return before != after and sorted(before) == sorted(after) and "is" not in before
