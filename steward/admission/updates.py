"""What a new statement does to an older one. When unsure, both stay."""

import re

from memory.encoding import Vector
from memory.lexical import words
from steward.admission import vocabulary as known
from steward.admission.changes import announces_change
from steward.admission.claims import (
    Claim,
    Terms,
    Word,
    claims_of,
    kind_names,
    mentions,
    stem,
    terms_of,
)
from steward.admission.decisions import Relation
from steward.admission.sentences import MAX_SENTENCE_CHARACTERS

# Only a tie-breaker, for two names of unknown kind in the same frame.
_SAME_TOPIC = 0.5
_RELATED = 0.2
_ONE_AT_A_TIME = frozenset(map(stem, ("drive", "call", "bank", "report", "commute")))
_IMPLIED = {"drive": {"car"}, "prefer": {"like"}}
_SAME_VERBS = ({"like", "prefer"}, {"write", ""})
_NOT_YET = re.compile(
    r"(?i)\b(?:for (?:now|the (?:week|weekend|summer|month))|temporarily|today|tonight"
    r"|right now|this week only"
    r"|(?:moving|relocating|joining|leaving|starting)\b.*\b(?:next|soon|in \w+ (?:weeks|months)))\b"
)
_SIGNS = re.compile(r"[<>=$€£¥]|(?<!\w)[-+](?=\d)|(?<=\w)[+#]+")


def relate(old_text: str, new_text: str, old_vector: Vector, new_vector: Vector) -> Relation:
    """Pure and quick, so it can run inside a write transaction.

    An old statement that makes several claims is replaced only if every one of them is.
    """
    same_signs = _SIGNS.findall(old_text) == _SIGNS.findall(new_text)
    if same_signs and words(old_text) == words(new_text):
        return Relation.DUPLICATE
    if max(len(old_text), len(new_text)) > 2 * MAX_SENTENCE_CHARACTERS:
        return Relation.COEXISTS
    olds, news = claims_of(old_text), claims_of(new_text)
    if not olds or not news:
        return Relation.COEXISTS
    closeness = float(old_vector @ new_vector)
    if len(olds) == len(news) and all(map(_restates, olds, news)):
        return Relation.DUPLICATE if same_signs and closeness > _RELATED else Relation.COEXISTS
    if any(_restates(old, new) for old in olds for new in news) or _NOT_YET.search(new_text):
        return Relation.COEXISTS
    replaced = all(_is_replaced(old, news, closeness) for old in olds)
    return Relation.SUPERSEDES if replaced else Relation.COEXISTS


def may_replace(old_text: str, new_text: str, old_vector: Vector, new_vector: Vector) -> bool:
    """Whether to believe an LLM which says so: not across people or topics, nor after "also"."""
    olds, news = (claims_of(text[: 2 * MAX_SENTENCE_CHARACTERS]) for text in (old_text, new_text))
    return float(old_vector @ new_vector) > _RELATED and any(
        _same_people(old, new) and not new.adds for old in olds for new in news
    )


def _same_people(old: Claim, new: Claim) -> bool:
    # "My cat died" is about the cat of "I have a cat".
    about = old.words if new.ended and new.subject and not new.value else old.subject
    return mentions(about, known.PEOPLE) == mentions(new.subject, known.PEOPLE)


def _restates(old: Claim, new: Claim) -> bool:
    def stance(claim: Claim) -> tuple[object, ...]:
        return claim.denies, claim.past, claim.adds, claim.indefinite, terms_of(claim.former)

    def content(claim: Claim) -> list[str]:
        implied = kind_names(claim.words) - claim.purpose
        return [word.term for word in claim.words if word.kind or word.term not in implied]

    if stance(old) != stance(new) or _other_speaker(old, new) or new.aside - old.aside:
        return False
    if old.verb != new.verb and {old.verb, new.verb} not in _SAME_VERBS:
        return False
    before, after = content(old), content(new)
    # With a verb or two values, order tells who does what to whom.
    symmetric = not old.verb and sum(bool(word.kind) or word.named for word in old.words) < 2
    return before == after or (symmetric and len(before) < 4 and sorted(before) == sorted(after))


def _other_speaker(old: Claim, new: Claim) -> bool:
    return {old.speaker, new.speaker} == {"i", "we"}


def _is_replaced(old: Claim, news: list[Claim], closeness: float) -> bool:
    news = [new for new in news if _same_people(old, new)]
    if old.past or any(_replaces(old, new, closeness) for new in news):
        return not old.past
    own = [new for new in news if not _other_speaker(old, new)]
    return not old.denies and announces_change(old, own, closeness)


def _replaces(old: Claim, new: Claim, closeness: float) -> bool:
    if old.denies:
        return _resumes(old, new)
    if new.denies:
        return _withdraws(old, new, new.value or new.subject)
    if new.former and _withdraws(old, new, new.former):
        return True
    if new.adds or new.past or _other_speaker(old, new):
        return False
    return _reverses(old, new) or _new_value(old, new) or _new_name(old, new, closeness)


def _resumes(old: Claim, new: Claim) -> bool:
    if new.denies or new.past or _other_speaker(old, new):
        return False
    before, after = old.terms, new.terms
    more = new.changed and bool(old.value) and before <= after and terms_of(new.scope) <= before
    return before == after or (more and terms_of(new.subject) <= before)


def _withdraws(old: Claim, new: Claim, gone: tuple[Word, ...]) -> bool:
    """Whether the new claim says that the very thing the old one asserts is over."""
    over = new.ended or bool(new.former)
    if (new.past and not over) or (_other_speaker(old, new) and not over):
        return False
    if old.verb == "like" and new.verb != "like":
        return False
    asserted = old.terms | kind_names(old.words)
    asserted |= _IMPLIED.get(old.verb, set()) | ({"job"} if "employ" in asserted else set())
    asserted |= {new.verb} if asserted & {"employ", "job", "home"} and over else set()
    denied = terms_of((*new.subject, *gone, *new.scope)) | {new.verb} - {""}
    if new.former:
        denied -= kind_names(new.value)
    if over and any(word.named or word.kind for word in gone):
        # "The old Jenkins box" is Jenkins.
        denied -= {w.term for w in gone if not (w.named or w.kind or w.modifies in asserted)}
    if not denied or not denied <= asserted:
        return False
    if not over:
        return {word.term for word in (*old.subject, *old.value) if word.kind[:1] != "#"} | {
            old.verb
        } <= denied | kind_names(gone) | {"", "home", "employ"}
    named = terms_of(gone) | {new.verb}
    if terms_of(old.subject) & {"job", "employ"} and named & {"job", *terms_of(old.scope)}:
        return True
    # "I left Google" says nothing of Google Docs: the last word of a value tells what it is.
    head = [word for word in old.value if word.kind[:1] != "#" or word.term in named][-1:]
    whole_subject = bool(old.subject) and terms_of(old.subject) <= named
    return (
        not head
        or whole_subject
        or head[0].term in named
        or bool(head[0].kind in known.DATE_KINDS or named & (kind_names(old.value) | {"car"}))
    )


def _reverses(old: Claim, new: Claim) -> bool:
    """ "Spaces over tabs" after "tabs over spaces"."""
    before, after = ([word.term for word in claim.words] for claim in (old, new))
    return old.verb == new.verb == "prefer" and before != after and {*before} == {*after}


def _values(claim: Claim) -> dict[str, set[str]]:
    values: dict[str, set[str]] = {}
    for word in (*claim.value, *claim.scope):
        if word.kind:
            values.setdefault(word.kind, set()).add(word.term)
    return values


def _new_value(old: Claim, new: Claim) -> bool:
    """The same attribute of the same thing, with another number, day, city, database..."""
    before, after = _values(old), _values(new)
    kinds = {kind for kind in before.keys() & after.keys() if before[kind] != after[kind]}
    if not kinds or any(before[kind] < after[kind] for kind in kinds):
        return False
    exclusive = kinds <= known.EXCLUSIVE_KINDS
    if (old.open_ended or new.open_ended) and not (exclusive or _counts_anew(old, new, kinds)):
        return False

    def topic(claim: Claim) -> Terms:
        rest = (word for word in (*claim.value, *claim.scope) if word.kind not in kinds)
        swapped = tuple(word for word in (*old.words, *new.words) if word.kind in kinds)
        verb = set() if claim.verb in ("", "prefer", "like", "give", "want") else {claim.verb}
        return (terms_of((*claim.subject, *rest)) | verb) - kind_names(swapped)

    earlier, later = topic(old), topic(new)
    measured = all(kind[0] == "#" or kind in known.DATE_KINDS for kind in kinds)
    # "Vim for Python" and "Vim for Go": only the scope differs.
    if old.value and terms_of(old.value) == terms_of(new.value) and not (measured or exclusive):
        return False
    if old.indefinite and not measured:
        return False
    if new.changed:
        return _same_thing(old, new, earlier, later, kinds)
    if earlier != later or len(kinds) > 1 or old.indefinite:
        return False
    [kind] = kinds
    if len(before[kind] - after[kind]) > 1:
        return False
    if kind[0] == "#":
        return bool(earlier)
    return (
        exclusive
        or (_one_thing(old) and bool(new.subject))
        or old.verb in _ONE_AT_A_TIME | {"answer"}
    )


def _one_thing(claim: Claim) -> bool:
    """ "The app" is in one place, while "our customers" may be in many."""
    return bool(claim.subject) and not mentions(claim.subject, known.PEOPLE)


def _counts_anew(old: Claim, new: Claim, kinds: set[str]) -> bool:
    return new.changed and new.verb in (old.verb, "") and all(kind[0] == "#" for kind in kinds)


def _same_thing(old: Claim, new: Claim, earlier: Terms, later: Terms, kinds: set[str]) -> bool:
    """After a change is announced, one side may say less, but neither may name another thing."""
    if earlier == later:
        return bool(earlier) or not all(kind[0] == "#" for kind in kinds)
    shared = earlier & later
    verbs = {old.verb, new.verb}
    only_old, only_new = earlier - later - verbs, later - earlier - verbs
    if only_old and only_new:
        return False
    if not shared and (only_new or kinds & {"#", "#clock", *known.DATE_KINDS}):
        return False
    if new.verb and new.verb not in earlier | {old.verb, "prefer", "answer", "give", "want"}:
        return False
    if all(verbs) and len(verbs) > 1 and not verbs & {"prefer", "like", "give", "want"}:
        return False
    # "The admin API" is not "the API", and "for billing" is not everywhere.
    narrowing = terms_of((*new.subject, *new.scope)) | {
        word.term for word in new.words if word.modifies in shared
    }
    # What is counted must be the same: "10 seats" is not a new price.
    narrowing |= {word.modifies for word in new.words if word.kind == "#"} - {"peopl"}
    if only_new & narrowing:
        return False
    return bool(shared) or not only_old & terms_of((*old.subject, *old.scope))


def _new_name(old: Claim, new: Claim, closeness: float) -> bool:
    """The same frame around a value of no known kind."""
    frames = [(terms_of(claim.subject), claim.verb, terms_of(claim.scope)) for claim in (old, new)]
    attribute = bool(mentions(old.subject[-1:], known.ATTRIBUTES)) or "favourit" in frames[0][0]
    if frames[0][:2] != frames[1][:2] or not (old.value and new.value) or old.open_ended:
        return False
    if frames[0][2] != frames[1][2] and not (attribute and new.changed):
        return False
    before, after = terms_of(old.value), terms_of(new.value)
    if before <= after or after <= before or old.value[0].kind.startswith("#"):
        return False
    kinds = [{word.kind for word in claim.value} - {""} for claim in (old, new)]
    if all(kinds) and kinds[0].isdisjoint(kinds[1]):
        return new.changed and kinds[0] | kinds[1] == {"city", "country"} and closeness < 0.6
    names = old.verb == "call" or all(_is_name(claim.value) for claim in (old, new))
    same_link = old.link == new.link or new.link in ("to", "with")
    if not new.changed:
        single = attribute or old.verb == "call" or bool(old.link and _one_thing(old))
        return single and same_link and (names or "favourit" in frames[0][0])
    if old.verb in _ONE_AT_A_TIME or "job" in frames[0][0]:
        return True
    if frames[0][0] & {"home", "employ"} and _is_name(new.value):
        return True
    if (
        mentions(old.subject[-1:], known.ROLES)
        and same_link
        and len(old.value) == len(new.value) == 1
        and not any(kinds)
    ):
        return names or not any(claim.value[0].named for claim in (old, new))
    if old.link and old.link == new.link and (old.verb or old.subject) and not old.indefinite:
        return _is_name(old.value) == _is_name(new.value)
    if old.subject:
        return same_link and names
    return bool(old.scope and not old.indefinite) or (
        names and not before & after and closeness > _SAME_TOPIC
    )


def _is_name(value: tuple[Word, ...]) -> bool:
    first = value[0]
    return first.named or first.kind[:1].isalpha() or not first.term.replace("-", "").isalnum()
