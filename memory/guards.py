"""What embeddings blur, as hashes: similar texts share a result only if these agree too."""

import re
from hashlib import blake2b

from memory import lexical
from memory.encoding import TURN_WINDOW
from memory.identity import digest

# A token has a character at least, so the encoder saw all of a text that is no longer than this.
_SURELY_SEEN = TURN_WINDOW - 2
# Longer text is compared whole, which is cheap at any size. Prefetch has the less time to spare.
_MAX_SCANNED = 10_000
_MAX_SCANNED_FOR_PREFETCH = 2_000
_MAX_STATEMENT = 400
_MAX_FOLLOW_UP_WORDS = 10


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_POLITE = _set("please pls plz kindly hey hi hello ok okay so well um uh just now and also")
_NEGATIONS = _set(
    """no not never none nothing nobody neither nor without cannot cant dont doesnt didnt isnt
    arent wasnt werent wont wouldnt shouldnt couldnt hasnt havent hadnt mustnt"""
)
_POLAR = _set(
    """on off up down in out before after above below over under from to into more less fewer most
    least min max minimum maximum first last next previous old new oldest newest older newer early
    late earlier later high low higher lower highest lowest big small bigger smaller larger largest
    smallest fast slow faster slower good bad better worse best worst true false yes always only
    all any some left right ascending descending sync async public private pros cons like love hate
    dislike must should may would and or but except if unless until since with
    zero one two three four five six seven eight nine ten eleven twelve twenty thirty forty fifty
    hundred thousand million billion second third half double twice"""
)
_ACTS = _set(
    """explain describe define summarize summarise compare review analyze analyse diagnose debug
    check verify prove derive calculate implement write build create make generate draft code fix
    change update refactor rewrite convert translate add remove delete enable disable allow deny
    block start stop open close lock unlock install uninstall import export increase decrease raise
    reduce accept reject include exclude encode decode encrypt decrypt upload download upgrade
    downgrade read send receive buy sell set get show list find tell give suggest brainstorm
    imagine specify formalize formalise remind remember recall forget cancel need want decide
    decided said told ideas idea options spec specification proof formal formally informal
    informally joke poem story"""
)
_QUESTIONS = _set("what whats why how when where who which whose whom")
_PERSONS = _set("i im ive me my mine we weve us our ours you youre your yours")
_AUXILIARIES = _set("am is are was were do does did has have had will shall been going")
_TELLING = _POLAR | _ACTS | _QUESTIONS | _PERSONS | _set("was were did had will")
_OPENS_A_REQUEST = (
    _QUESTIONS
    | _AUXILIARIES
    | _ACTS
    | _set(
        """can could would should may hows wheres whos whens whys help act pretend compose develop
        provide recommend identify classify extract solve evaluate propose discuss outline come
        choose pick put take look turn"""
    )
)
# Stop words that change what a search should find.
_DIRECTIONS = _set("on from to into all any some and or but my our your his her their he she they")
_CONTRACTIONS = {f"{word}s": word for word in ("what", "how", "where", "who", "when")} | {"im": "i"}
_NEGATING_PREFIXES = ("un", "non", "dis", "anti")
_TENSES = {
    **dict.fromkeys(_set("was were did had been wasnt werent didnt hadnt ago used"), "past"),
    **dict.fromkeys(_set("will wont shall going gonna ill youll"), "future"),
    **dict.fromkeys(_set("has have ive weve hasnt havent"), "perfect"),
}

# Operators and brackets change what code means; the marks that end a sentence do not.
_CODE_SIGN = re.compile(r"!=|[=<>+*/\\|&^%$#@~{}\[\]`€£¥]|(?<!\w)-(?=[\w-])|\(\)")
_COURTESY = re.compile(r"^(?:can|could|would) you\b", re.IGNORECASE)
_CLAUSE = re.compile(r"[^.,:;!?\n]+")

_ASSENT = _set(
    """yes yeah yep yup no nope nah ok okay sure fine right alright agreed exactly correct please
    pls go ahead on do proceed continue carry keep going try retry again redo undo more next
    same other another one ones first second third last both either neither option sounds looks
    good great perfect why how what so and then but now not dont the a with for about instead
    too also lets really is i mean that this it them those these thats way else works like
    elaborate expand shorter longer simpler further detail details example tell me can you could
    make use ship finish rest of sí si ja oui да 是 好 好的 继续 はい"""
)
_POINTERS = _set("it that this them those these one ones above same again instead")
_TOOL_RESULT = re.compile(
    r"""\s{0,20}(?:\{\s{0,20}["}]|\[\s{0,20}[{\["\d\]]|</?(?:tool|function)[_-]"""
    r"|(?:tool|function)[ _](?:result|output|response)s?\s?:|observation:)",
    re.IGNORECASE,
)


def _words(text: str) -> list[str]:
    return [word.replace("'", "") for word in lexical.words(text)]


def _verbatim(text: str) -> str:
    return blake2b(text.strip().rstrip(".?!").encode().lower(), digest_size=16).hexdigest()


def wording_signature(text: str) -> str:
    """Equal for texts that differ only in letter case, spacing or sentence punctuation."""
    if len(text) > _MAX_SCANNED:
        return _verbatim(text)
    return digest(" ".join(_words(text)), *_CODE_SIGN.findall(text))


def cache_signature(text: str) -> str:
    """Negation, opposites, numbers, code, the request's verb and its form, in order.

    Text that may reach past the encoder's window must have the same wording throughout.
    """
    form = str(_is_bare_question(text))
    if len(text) > _SURELY_SEEN:
        return digest(form, wording_signature(text))
    words = [_CONTRACTIONS.get(word, word) for word in _words(_COURTESY.sub("", text))]
    telling = ("not" if word in _NEGATIONS else word for word in words if _tells(word))
    return digest(form, _opening(words), " ".join(telling), *_CODE_SIGN.findall(text))


def _opening(words: list[str]) -> str:
    return next((word for word in words if word not in _POLITE), "")


def _tells(word: str) -> bool:
    # The encoder knows little of other scripts, and numbers and identifiers all look alike to it.
    return (
        word in _TELLING
        or word in _NEGATIONS
        or word.startswith(_NEGATING_PREFIXES)
        or not (word.isascii() and word.isalpha())
    )


def _is_bare_question(text: str) -> bool:
    """Whether only its mark makes this a question, as in "we use Postgres?"."""
    if len(text) > _MAX_STATEMENT or not any(mark in text[-4:] for mark in "?？"):
        return False
    return all(_opening(_words(clause)) not in _OPENS_A_REQUEST for clause in _CLAUSE.findall(text))


def prefetch_signature(text: str) -> str:
    """Stricter than `cache_signature`: the content words, in order, and the tense agree too."""
    if len(text) > _MAX_SCANNED_FOR_PREFETCH:
        return _verbatim(text)
    words = _words(text)
    content = [term for term in lexical.terms(text) if term not in _POLITE]
    tenses = {_TENSES.get(word, "past" if word.endswith("ed") else "") for word in words}
    asked = (_CONTRACTIONS.get(word, word) for word in words if word in _QUESTIONS)
    telling = (
        "not" if word in _NEGATIONS else word
        for word in words
        if word in _NEGATIONS or word in _DIRECTIONS
    )
    return digest(
        " ".join(content),
        " ".join(sorted(tenses - {""})),
        " ".join(asked),
        " ".join(telling),
        *_CODE_SIGN.findall(text),
    )


def leans_on_context(text: str) -> bool:
    """Whether the turn means nothing alone: "yes, do it", "the second one", a tool's result."""
    if _TOOL_RESULT.match(text) and text[-20:].rstrip().endswith(("}", "]", ">")):
        return True
    if len(text) > _SURELY_SEEN:
        return text.isspace() or bool(_TOOL_RESULT.match(text) and text.lstrip()[0].isalpha())
    if (opening := _TOOL_RESULT.match(text)) and opening[0].endswith(":"):
        return True
    words = _words(text)
    if len(words) > _MAX_FOLLOW_UP_WORDS:
        return False
    own = [word for word in words if word not in _ASSENT and not word.isdigit()]
    if not own:
        return True
    # "fix it", "now do that in Rust": a verb or a noun, and a pointer for all the rest.
    points = len(words) <= 5 and not _POINTERS.isdisjoint(words)
    return points and sum(word not in lexical.STOP_WORDS for word in own) <= 1
