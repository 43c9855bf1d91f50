"""A change told in loose words: "finished the migration, the warehouse is on Snowflake now".

The frames of the two statements differ, so this looks for a shared topic, a value that gives way
to one of its own sort, and no sign that the new statement is about something else. Between very
similar statements the last is enough.
"""

from steward.admission import vocabulary as known
from steward.admission.claims import Claim, Terms, Word, kind_names, terms_of

_TIMES = (
    frozenset({"cadence", "#duration"}),
    frozenset({"weekday", "shift"}),
    frozenset({"cadence", "#"}),
)
_CLOSE = 0.3
_VERY_CLOSE = 0.55


def announces_change(old: Claim, news: list[Claim], closeness: float) -> bool:
    if closeness < _CLOSE or old.open_ended or old.indefinite:
        return False
    said = tuple(word for new in news for word in (*new.words, *new.former))
    earlier = old.terms | kind_names(old.words)
    later = terms_of(said) | {new.verb for new in news} | kind_names(said)
    asserted = terms_of(tuple(w for new in news if not new.denies for w in new.words))
    gone = [word for word in (*old.value, *old.scope) if word.term not in asserted]
    fresh = [word for word in said if word.term not in earlier]
    if any(not _sort(word) and word.modifies in old.terms for word in fresh):
        return False
    for new in news:
        if not new.changed or new.denies or new.adds or new.past or new.open_ended:
            continue
        if closeness > _VERY_CLOSE and _unopposed(old, new, earlier, later):
            return True
        values = [word for word in (*new.value, *new.scope) if word in fresh]
        for before, after in ((a, b) for a in gone for b in values if _same_sort(a, b)):
            topic = old.terms - {word.term for word in gone if _sort(word)}
            if _same_topic(old, new, topic, later) and not _elsewhere(new, before, after, earlier):
                return True
    return False


def _unopposed(old: Claim, new: Claim, earlier: Terms, later: Terms) -> bool:
    """Whether nothing shows another subject, use, verb or sort of value, and the value is gone."""
    if terms_of(old.value) <= later or old.purpose - later or new.purpose - earlier:
        return False
    if new.indefinite or (new.verb and new.verb not in earlier):
        return False
    if new.subject and (new.subject[-1].term not in earlier or terms_of(old.subject[-1:]) - later):
        return False
    before = [word for word in old.words if _sort(word) and word.term not in later]
    after = [word for word in new.words if _sort(word) and word.term not in earlier]
    if any(word in new.subject or word in old.subject for word in (*before, *after)):
        return False
    if not (before and after):
        return not (old.subject and new.subject) or old.link == new.link
    return any(
        _same_sort(a, b) and not _elsewhere(new, a, b, earlier) for a in before for b in after
    )


def _sort(word: Word) -> str:
    return word.kind or ("name" if word.named else "")


def _same_sort(before: Word, after: Word) -> bool:
    sorts = {_sort(before), _sort(after)}
    if "name" in sorts and len(sorts) == 2:
        return (sorts - {"name"}).pop() in known.NAMES_OF_KIND.keys() - known.DATE_KINDS
    return "" not in sorts and (len(sorts) == 1 or sorts in _TIMES)


def _same_topic(old: Claim, new: Claim, topic: Terms, later: Terms) -> bool:
    """Half of what the old claim is about, and the noun that it ends on, must be named again."""
    if not topic or 2 * len(topic & later) < len(topic):
        return False
    if old.subject and old.subject[-1].term not in later:
        return False
    return not (old.purpose - later) and not (old.verb and new.verb not in (old.verb, ""))


def _elsewhere(new: Claim, before: Word, after: Word, earlier: Terms) -> bool:
    """Whether the new value belongs to another thing, use or measure."""
    if new.purpose - earlier - {after.term} or (new.verb and new.verb not in earlier):
        return True
    if new.subject and new.subject[-1].term not in earlier:
        return True
    if after.kind == "#" and before.modifies != after.modifies:
        return bool({before.modifies, after.modifies} - {"", "peopl"})
    # "Insured with Aviva" brings its own attribute.
    return after in new.scope and any(word.term not in earlier for word in new.value)
