"""Credentials that give themselves away: by a vendor's prefix, by syntax, or by being random.

A regular expression that scans costs milliseconds per 100 KB. So substring searches find the few
places worth a look, and the patterns are only tried there.
"""

import re
import string
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from memory.credentials.looks import MASK, REFERENCE, Look, Span, look_of

_LOOK_BACK = 80
_KEY_CHARACTERS = (string.ascii_letters + string.digits + "_-").encode()
_FOLD = bytes.maketrans(
    (string.ascii_uppercase + string.digits + "#$%^&*").encode(),
    (string.ascii_lowercase + "0" * 10 + "!" * 6).encode(),
)
_RUNS = bytes(ord("x" if byte in _KEY_CHARACTERS else " ") for byte in range(256))
_LONG_RUN = b"x" * 8

_PROVIDER_KEY = re.compile(
    r"""(?<![A-Za-z0-9])(?:
        sk-(?=[\w-]{0,60}(?:[A-Z0-9]|xxx|fake|example)|(?:test|live|proj|ant|or)-)[\w-]{5,}
      | (?:xai|pplx|key)-(?=[\w-]{0,60}[A-Z0-9])(?=[\w-]{0,30}[A-Za-z0-9]{10})[\w-]{11,}
      | (?:[sr]k_(?:live|test)|msk|whsec|gh[pousr]|github_pat|shp(?:at|ss|ca)|do[opr]_v1|lin_api
          |sntry[su]|glsa|dckr_pat|sbp)_[\w-]{3,}
      | [a-z]{2,10}_(?:live|test|prod|secret|token|key|pat)_(?=[a-z]{0,40}[A-Z0-9])[A-Za-z0-9]{12,}
      | (?:hf|npm|gsk|r8|ntn|secret|sk|re)_(?=[a-z]{0,40}(?:[A-Z0-9]|xxx))[A-Za-z0-9]{8,}
      | [A-Za-z]{2,10}[_-](?:[a-z]{2,5}[_-])?(?:FAKE|EXAMPLE|(?<=_)[xX]{6})[\w-]*(?<=[\dxX])
      | (?:xox[abeprs]|xapp|glpat|glrt|GOCSPX)-[\w-]{3,}
      | (?:AKIA[A-Z0-9x]{4,}|ASIA[A-Z0-9]{12,})
      | (?:AIza|pypi-AgE|ATATT|dapi(?=[0-9a-f]{32})|AGE-SECRET-KEY-)[\w=-]{4,}
      | eyJ[\w=-]{5,}(?:\.[\w=+/-]+){0,4}
      | (?<=\d{8}:)AA[\w-]{8,}
    )""",
    re.VERBOSE | re.ASCII,
)
_SHUFFLED = [re.compile(sign) for sign in (r"\d[A-Za-z]", "[a-z]", "[A-Z]")]
_SPELLED = re.compile("[a-z]{4,}")
_RANDOM_WORD = re.compile(r"(?<![^\s\"'`(])[\w+/-]{16,200}+={0,2}(?![\w(=]|\.\w)", re.ASCII)
_STRONG_PASSWORD = re.compile(r"(?=.*[a-z]{2})(?=.*[A-Z])(?=.*\d)(?=.*[!#$%^&*])[A-Za-z].{7,}")
_SIGNED_WORD = re.compile(r"(?<![^\s\"'])[A-Za-z\d!@#$%^&*-]{8,40}+(?=[.,\"']?(?:\s|$))")


def _given(value: str) -> bool:
    return not REFERENCE.fullmatch(value)


def _unlike_a_word(value: str) -> bool:
    return look_of(value) > Look.WORD


def _scrambled(value: str) -> bool:
    return look_of(value) is Look.SCRAMBLED


def _card_number(value: str) -> bool:
    digits = [int(sign) for sign in reversed(value) if sign.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * d, 10)) for d in digits[1::2])) % 10 == 0


@dataclass(frozen=True, slots=True)
class _Rule:
    """`after` must match from a trigger on, `before` up to it. The secret is the last group."""

    triggers: tuple[bytes, ...]
    after: re.Pattern[str]
    before: re.Pattern[str] | None
    accepts: Callable[[str], bool]


def _rule(
    triggers: str, after: str, accepts: Callable[[str], bool] = _given, before: str = ""
) -> _Rule:
    return _Rule(
        tuple(triggers.encode().split()),
        re.compile(after, re.IGNORECASE),
        re.compile(rf"(?:{before})\Z", re.IGNORECASE) if before else None,
        accepts,
    )


_QUOTED = r"""(?:\\?"([^"\n]{1,200}?)\\?"|'([^'\n]{1,200})'|[`“‘]([^`”’\n]{1,200})[`”’])"""
# Punctuation belongs to a value only if more of the value follows.
_BARE = r"""((?:[^\s"'`.,;&)}?]|[.,;&)}?'](?=[^\s"'`.,;)}])(?!\w{1,30}=))++)"""
_VALUE = rf"(?:{_QUOTED}|{_BARE})"
_ASSIGNED = r"""\\?["']?[ \t]{0,20}(?::=|=>|=(?!=)|:)[ \t]{0,20}"""
_SETTING = rf"\d?(?:{_ASSIGNED}{_QUOTED}|={_BARE})"
_NAMED_KEY = r"(?:api|access|private|secret|licen[cs]e|signing|encryption|master|account|app|auth)"
_WEBHOOK = (
    r"://(?:hooks\.[\w.]{1,40}/(?:services/|hooks/)?+|(?:\w+\.)?discord(?:app)?\.com/api/webhooks/"
    r"|[\w.-]{0,60}(?:webhook\.office\.com/|office\.com/webhook/)|api\.telegram\.org/bot"
    r"|[\w.-]{1,60}/(?:[\w-]{1,30}/){0,3}(?:web)?hooks?/(?=[\w/-]{0,40}\d[a-z]))([\w/@:-]{6,})"
)

_RULES = (
    _rule("private", r"PRIVATE KEY(?: BLOCK)?-----\s*+((?:[^-]|-(?!----))++)", before="BEGIN .*"),
    _rule("://", r"://[^\s:/@]{0,100}:([^\s/]{1,200})@"),
    _rule("://", r"://([0-9a-z]{20,100})@"),
    _rule("auth", rf"authorization{_ASSIGNED}[\"']?(?:[a-z]{{3,10}} )?+{_BARE}", _unlike_a_word),
    _rule("cookie", r"cookie: ?([\w.-]{1,60}=[^\n\"']+)"),
    _rule("curl", rf"curl\b[^\n]{{0,200}}? (?:-u|--user) ?[\"']?[^\s:]{{0,60}}:{_BARE}"),
    _rule("mysql", rf"mysql\w{{0,5}} (?:[^\n]{{0,120}}? )?(?-i:-p){_VALUE}"),
    _rule("pass", rf"(?:(?<=--)password|(?<=ssh)pass -p) (?!-){_VALUE}"),
    _rule("://", _WEBHOOK),
    _rule("hvs. hvb. ya00.", r"(?<!\w)\w+\.([\w-]{4,}(?:\.[\w-]+)*)"),
    _rule("sg.", r"(?<!\w)(?-i:SG)\.([\w-]+\.[\w-]+)"),
    _rule(
        "word> secret> token> key>",
        r"\w+>([^<>\s]{1,200})</",
        before=r"<(?:\w*pass|api_?|client_?)?",
    ),
    _rule("login redis-cli", rf"(?:login|redis-cli) (?:[^\n]{{0,80}}? )?-[pa] (?!\d+\b){_VALUE}"),
    _rule("@", rf"(?<=\w)@[\w.-]{{3,60}}(?:,| /| and|:) {_BARE}", _scrambled),
    _rule("sig=", rf"sig={_BARE}", _unlike_a_word),
    _rule(
        "@",
        r"@(?=[\w-]{1,60}(?:\.|:\d))",
        _unlike_a_word,
        r"(?<!\S)(?!mailto|sip)[a-z]\w*:([^\s/:@]+)",
    ),
    _rule("_key", rf"(?-i:_KEY)={_VALUE}", _unlike_a_word),
    _rule("pass pw", rf"(?:pass(?:word|wd|phrase|code)|(?<![a-z])pwd?|(?<=_)pass){_SETTING}"),
    _rule("secret token", rf"(?:secret|token){_SETTING}"),
    _rule("key", rf"key{_SETTING}", before=rf"{_NAMED_KEY}[_ -]?"),
    _rule("000-00-0000", r"(?<![\w-])(\d{3}-\d\d-\d{4})(?![\w-])"),
    _rule(
        "00",
        r"(?<=\b[A-Z]{2})(?-i:(\d\d(?: ?[A-Z\d]{4}){3,7}(?: ?\d{1,3})?))\b",
        lambda value: sum(map(str.isdigit, value)) > 13,
    ),
    # The check digit alone would also pass one timestamp or order number in ten.
    _rule(
        "0000",
        r"(?<![\w.-])((?:4\d{3}|5[1-5]\d\d|2[2-7]\d\d|6[025]\d\d|35\d\d)(?:[ -]?\d{4}){3}"
        r"|3[47]\d\d[ -]?\d{6}[ -]?\d{5})(?!\w|[.-]\d)",
        _card_number,
    ),
)
_TRIGGERED = {
    trigger: [rule for rule in _RULES if trigger in rule.triggers]
    for rule in _RULES
    for trigger in rule.triggers
}


def self_evident(text: str) -> Iterator[Span]:
    # One byte per character, so that offsets carry over.
    narrow = text.encode("ascii", "replace")
    yield from _keys(text, narrow.translate(_RUNS))
    folded = narrow.translate(_FOLD)
    if b"!" in folded and b"0" in folded:
        signed = _SIGNED_WORD.finditer(text)
        yield from (word.span() for word in signed if _is_strong_password(word[0]))
    for trigger, rules in _TRIGGERED.items():
        if trigger in folded:
            yield from _triggered(text, folded, trigger, rules)


def _keys(text: str, runs: bytes) -> Iterator[Span]:
    end = 0
    while (start := runs.find(_LONG_RUN, end)) >= 0:
        end = runs.find(b" ", start) % (len(runs) + 1)
        if text[start:end].isalpha() and text[start + 1 : end].islower():
            continue
        if found := _PROVIDER_KEY.search(text, start, end):
            # A token may go on past its first run, as a JWT does.
            found = _PROVIDER_KEY.match(text, found.start()) or found
        elif not ((found := _RANDOM_WORD.match(text, start)) and _is_random(found[0])):
            continue
        end = max(end, found.end())
        yield found.span()


def _is_random(word: str) -> bool:
    """Both cases and digits, well shuffled. Hashes and UUIDs have one case, and names spell."""
    if word.startswith(("sha", "AAAA")) or sum(map(len, _SPELLED.findall(word))) > len(word) * 0.4:
        return False
    return all(len(pattern.findall(word)) >= 3 for pattern in _SHUFFLED)


def _is_strong_password(word: str) -> bool:
    """ "Tr0ub4dor&3" needs no cue, but "Windows11!" may be an exclamation."""
    exclaimed = word.rstrip("!").replace("-", "").isalnum()
    return not exclaimed and _STRONG_PASSWORD.fullmatch(word) is not None


def _triggered(text: str, folded: bytes, trigger: bytes, rules: list[_Rule]) -> Iterator[Span]:
    # No rule reads a value twice, which keeps the time linear.
    read_to = [0] * len(rules)
    at = -len(trigger)
    while (at := folded.find(trigger, at + len(trigger))) >= 0:
        for number, rule in enumerate(rules):
            if at < read_to[number] or not (found := rule.after.match(text, at)):
                continue
            read_to[number] = found.end()
            if rule.before:
                if not (lead := rule.before.search(text, max(0, at - _LOOK_BACK), at)):
                    continue
                found = lead if lead.lastindex else found
            secret = found.lastindex or 0
            if MASK not in found[secret] and rule.accepts(found[secret][:200]):
                yield found.span(secret)
