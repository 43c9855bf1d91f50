"""The one redactor: it masks credentials before any write or outside call.

A regular expression that scans costs milliseconds per 100 KB. So substring searches find the few
places worth a look, and the patterns are only tried there.
"""

import re
import string
from collections.abc import Callable, Iterator
from dataclasses import dataclass

MASK = "[REDACTED]"

_Span = tuple[int, int]
_LOOK_BACK = 80
_KEY_CHARACTERS = (string.ascii_letters + string.digits + "_-").encode()
_FOLD = bytes.maketrans(
    (string.ascii_uppercase + string.digits).encode(), (string.ascii_lowercase + "0" * 10).encode()
)
_RUNS = bytes(ord("x" if byte in _KEY_CHARACTERS else " ") for byte in range(256))
_LONG_RUN = b"x" * 14

_PROVIDER_KEY = re.compile(
    r"""(?<![A-Za-z0-9])(?:
        sk-(?=[\w-]{0,60}[A-Z0-9]|(?:test|live|proj|ant)-)[\w-]{11,}
      | (?:xai|pplx|key)-(?=[\w-]{0,60}[A-Z0-9])(?=[\w-]{0,30}[A-Za-z0-9]{10})[\w-]{11,}
      | (?:[sr]k_(?:live|test)|whsec|gh[pousr]|github_pat|shp(?:at|ss|ca)|do[opr]_v1|lin_api
          |sntry[su]|glsa|dckr_pat|sbp)_[\w-]{8,}
      | [a-z]{2,10}_(?:live|test|prod|secret|token|key|pat)_(?=[a-z]{0,40}[A-Z0-9])[A-Za-z0-9]{12,}
      | (?:hf|npm|gsk|r8|ntn|secret|sk|re)_(?=[a-z]{0,40}[A-Z0-9])[A-Za-z0-9]{20,}
      | (?:xox[abeprs]|xapp|glpat|glrt|GOCSPX)-[\w-]{8,}
      | (?:AKIA|ASIA)[A-Z0-9]{12,}
      | (?:AIza|pypi-AgE|ATATT|dapi(?=[0-9a-f]{32})|AGE-SECRET-KEY-)[\w=-]{16,}
      | eyJ[\w=-]{8,}(?:\.[\w=+/-]+){0,4}
      | (?:(?<=\bSG\.)|(?<=\bya29\.)|(?<=\bhv[sb]\.))[\w-]{14,}(?:\.[\w-]+)*
      | (?<=\d{8}:)AA[\w-]{30,}
    )""",
    re.VERBOSE | re.ASCII,
)

# Where code names a secret without giving it.
_REFERENCE = re.compile(
    r"""(?:\$\{.*|\$\(.*|\$[A-Z_]+|%\w+%|%s|\{.*|<.*|[*x.…•?]+|[a-z_][a-z_.]*[(\[].*|https?://.*
      |(?:self|this|os|process|env|settings|config|request|req|args|user|form|var|secrets)\..*
      |(?:[A-Z]+_)+(?:PASS|PASSWORD|SECRET|TOKEN|KEY)
      |(?:[a-z]+_)+(?:password|secret|token|key)|[~.]?/[a-z_./-]+
      |(?i:none|null|nil|true|false|str|string|secretstr|undefined|password|secret|token))""",
    re.VERBOSE,
)
# What people say about a password, as against the password itself.
_REMARKS = frozenset(
    """a about again all already also always an and any anything are as at bad because being between
    blank both broken but by case correct different down each easy either empty enough ever every
    everything fine for forgotten from given going good gone hard held her here hidden his how i
    identical if in incorrect insecure inside invalid is it its just kept known last less like long
    longer lost made mandatory missing more much my necessary neither never new no not nothing now
    of off ok okay old on one only optional or our out over part per plain plaintext plus present
    private public put quite random read ready reset right safe same secure sensitive sent set
    short shorter shown simple so some something somewhere still strong taken temporary than that
    the their then there this to too under unique unknown unset up valid very via weak what whatever
    when where whether which while with within without working written wrong you
    your""".split()  # noqa: SIM905
)
_LETTERS_AND_DIGITS = re.compile(r"(?=.*\d)(?=.*[^\W\d_])")
_ODD_SPELLING = re.compile(r"\d|[@#$%^&*+!].|[a-z][A-Z]|[A-Z]{8}|[^\W_][-/]\w+[-/]\w|[^\W_]_[^\W_]")
_DESCRIPTION = re.compile(r"(?:[a-z]+-)?[a-z]*(?:ed|ly|ble|ing)|(?:per|case|single|one)-[a-z]+")
_SHUFFLED = [re.compile(sign) for sign in (r"\d[A-Za-z]", "[a-z]", "[A-Z]")]
_TECHNICAL = re.compile(
    r"(?i)(?:sha|md|aes|rsa|argon|pbkdf|base|utf|oauth|[hre]s|ed|v)-?\d[\w.-]{0,8}"
    r"|1password|lastpass|keepass\w*|2fa|\d{1,3}\+?|\d+-[a-z]+"
)


def _given(value: str) -> bool:
    return not _REFERENCE.fullmatch(value)


def _unlike_a_word(value: str) -> bool:
    odd = len(value) > 3 and _ODD_SPELLING.search(value)
    return bool(odd) and _given(value) and not _TECHNICAL.fullmatch(value)


def _no_remark(value: str) -> bool:
    first, *others = value.lower().split() or [""]
    if len(others) > 2 and _REMARKS.isdisjoint(others) and first.isalpha() and len(first) > 4:
        return not first.endswith("ed")
    if first in _REMARKS or _TECHNICAL.fullmatch(first) or others[:1] in (["the"], ["your"]):
        return False
    described = _DESCRIPTION.fullmatch(first)
    return _given(value) and not described


def _coined(value: str) -> bool:
    """Three words or more run together, which no remark about a key looks like."""
    return len(re.findall(r"\w[-/]\w", value)) > 1 and _no_remark(value)


def _opaque(length: int) -> Callable[[str], bool]:
    def check(value: str) -> bool:
        mixed = _LETTERS_AND_DIGITS.match(value) or sum(map(str.isupper, value[1:-1])) > 4
        return len(value) >= length and bool(mixed) and _unlike_a_word(value)

    return check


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
_PHRASE = r"([a-z]+(?: (?!(?:and|but|so|if|btw|now|for|on|in|please)\b)[a-z]+){1,23})(?![\w@#$-])"
_ASSIGNED = r"""\\?["']?[ \t]{0,20}(?::=|=>|=(?!=)|:)[ \t]{0,20}"""
_OF_WHAT = r"(?: (?:for|to|on|of|at|in|i|we)(?: [\w@.'’/-]{1,40}){1,6}?)?"
_IS = r"(?:(?: (?:is|are|was|has been|will be)|['’]s)"
_IS += r"(?: (?:now|still|just|set to|been))?:?| ?[:=]| -+>?)\s{1,3}"
_PASSWORD = r"(?:pass(?:words?|wd|wort|phrase|code| phrase)|(?<![a-z])pwd?)"
_PASS = rf"(?:{_PASSWORD}|(?<![a-z])pass)"
_TOKEN = r"(?:secret(?:[_ -]?(?:access[_ -]?)?key(?:_base)?)?|token|credentials?)"
_LOGIN = r"(?:log(?:ged|ging)? ?(?:in|on)(?:to)?|sign[ -]?in|cred(?:ential)?s)\b"
_NAMED_KEY = r"(?:api|access|private|licen[cs]e|signing|encryption|master|account|app|auth)[_ -]?"
_NAMED_SECRET = r"(?:api|access|auth|client|signing|webhook|jwt|app|bot|deploy|session|shared)[_ -]"
_GROUPS = r"(\w{3,20}(?:(?:[ -]|, | and )(?=\w{0,11}\d)\w{2,12}|-\w{2,12}){0,30})"
_DATA_KEY = "primary foreign cache idempotency partition sort public object s3 redis routing"
_NOT_DATA_KEY = "".join(rf"(?<!{word}[ _-])" for word in _DATA_KEY.split())
_LOCK = r"\b(?:door|gate|alarm|garage|safe|lock|lockbox|keypad|access|entry|security|unlock|backup"
_LOCK += r"|recovery|verification|2fa|mfa|otp|building|wi-?fi|pin) "
_ABROAD = r"(?:passwort|contraseña|senha|passe|wachtwoord)(?: (?:ist|lautet|es|é|est|is)| ?:)"
_AFTER_A_USER = r"(?:user(?:name)?|login|wi-?fi|network)(?: is)? \S+(?:,|,? and) "
_ACCOUNT = r"(?-i:((?:[A-Z]{2}\d\d|\d{4})(?:[ -]?[\dA-Z]{2,4}){2,8}))\b"
_CREDENTIAL = rf"(?<![a-z_])(?:{_PASSWORD}|{_TOKEN}|{_LOGIN}|{_NOT_DATA_KEY}key)"
_SOON = r"(?:[,:]? [a-z'’-]{1,20}(?=[,: ])){0,10}+[,:]? [\"'`]?"
_NUMERIC = r"(?:(?<=my |ur |he |rd |nk |tm )pin|passcode|2fa|\botp|(?<=safe |lock )combination"
_NUMERIC += r"|(?<=social )security)\b"
_NO_UNIT = r"(?! (?:ms|sec|min|hour|day|user|char|digit))(?<!\b20\d\d)"
_BARE_LOGIN = r"(?<!\S)(?!mailto|sip)[a-z]\w*:([^\s/:@]+)"
_DIGITS = r"([#*]?\d(?:[ -]?\d){2,11}[#*]?)(?!\w|\.\d)"

_RULES = (
    _rule("private", r"PRIVATE KEY(?: BLOCK)?-----\s*+((?:[^-]|-(?!----))++)", before="BEGIN .*"),
    _rule("://", r"://[^\s:/@]{0,100}:([^\s/]{1,200})@"),
    _rule("://", r"://(?:hooks\.slack\.com/services|discord\.com/api/webhooks)/([\w/-]+)"),
    _rule("://", r"://([0-9a-z]{20,100})@"),
    _rule("auth", rf"authorization{_ASSIGNED}[\"']?(?:[a-z]{{3,10}} )?+{_BARE}", _unlike_a_word),
    _rule("bearer", rf"bearer {_BARE}", _opaque(8)),
    _rule("cookie", r"cookie: ?([\w.-]{1,60}=[^\n\"']+)"),
    _rule("sig=", rf"sig={_BARE}", _opaque(16)),
    _rule("curl", rf"curl\b[^\n]{{0,200}}? (?:-u|--user) ?[\"']?[^\s:]{{0,60}}:{_BARE}"),
    _rule("ssh log", rf"(?:ssh|log) ?in (?:\w+ ){{0,3}}as \w+ with {_VALUE}", _unlike_a_word),
    # However it is worded: soon after such a word comes something that only a secret looks like.
    _rule("pass secret token cred key login", rf"{_CREDENTIAL}{_SOON}{_BARE}", _opaque(10)),
    _rule(
        "pin passc 0fa otp combin secur",
        rf"{_NUMERIC}{_SOON}(?=\d[\d -]{{2}}\d){_DIGITS}{_NO_UNIT}",
    ),
    _rule("@", r"@(?=[\w-]{1,60}(?:\.|:\d))", _unlike_a_word, before=_BARE_LOGIN),
    _rule("_key", rf"(?-i:_KEY)={_VALUE}", _opaque(8)),
    _rule("to", r"to (?:log ?in|sign in|unlock|get in)\b", _opaque(6), before=r"\buse (\S+) "),
    _rule("mysql", rf"mysql\w{{0,5}} (?:[^\n]{{0,120}}? )?(?-i:-p){_VALUE}"),
    _rule("pass", rf"(?:(?<=--)password|(?<=ssh)pass -p) (?!-){_VALUE}"),
    _rule("pass pw", rf"(?:{_PASSWORD}|(?<=_)pass)\d?(?:{_ASSIGNED}{_QUOTED}|={_BARE})"),
    _rule("pass pw", rf"{_PASSWORD}{_ASSIGNED}{_BARE}(?! the | your )", _no_remark),
    _rule("pass pw", rf"{_PASSWORD}{_OF_WHAT}{_IS}(?:{_QUOTED}|{_PHRASE}|{_BARE})", _no_remark),
    _rule("pass pw", rf"{_PASS}(?:{_OF_WHAT}(?:{_IS}| to )|{_ASSIGNED}| ){_VALUE}", _unlike_a_word),
    _rule(
        "pass pw",
        rf"{_PASSWORD}\b(?! (?:manager|hash|policy|field|reset|store))",
        _unlike_a_word,
        before=r"(?<!\S)(\S+) (?:is|as) (?:my|the|our|your) (?:[\w-]+ ){0,2}",
    ),
    _rule("pass pw", rf"{_PASSWORD}\b[^.:\n]{{0,60}}?(?::|\bit['’]?s) {_VALUE}", _unlike_a_word),
    _rule("pass pw", rf"{_PASS} {_BARE}(?=[.,;]|$)", _no_remark, before=_AFTER_A_USER),
    _rule("passwort contrase senha passe wachtw", rf"{_ABROAD} {_VALUE}"),
    _rule(
        "phrase words",
        rf"(?:phrase|words){_OF_WHAT}{_IS}(?:{_QUOTED}|{_PHRASE})",
        _no_remark,
        before="(?:seed|recovery|wallet|backup|mnemonic) ",
    ),
    _rule(
        "maiden secur", rf"(?:maiden name|security (?:question|answer)){_IS}{_VALUE}", _no_remark
    ),
    _rule(
        "secret token",
        rf"{_TOKEN}(?:{_OF_WHAT}{_IS}|{_ASSIGNED}){_VALUE}",
        _no_remark,
        before=_NAMED_SECRET,
    ),
    _rule("secret token", rf"{_TOKEN}{_OF_WHAT}{_IS}{_VALUE}", _coined),
    _rule("key", rf"key{_OF_WHAT}{_IS}{_VALUE}", _no_remark, before=_NAMED_KEY),
    _rule("key", rf"{_NOT_DATA_KEY}key{_OF_WHAT}{_IS}{_VALUE}", _coined),
    _rule("secret", rf"{_TOKEN}(?:{_ASSIGNED}{_QUOTED}|={_BARE})"),
    _rule("secret token cred", rf"{_TOKEN}(?:{_OF_WHAT}{_IS}|{_ASSIGNED}| ){_VALUE}", _opaque(7)),
    _rule("key", rf"key(?:{_ASSIGNED}{_QUOTED}|={_BARE})", before=_NAMED_KEY),
    _rule("key", rf"key(?:{_OF_WHAT}{_IS}|{_ASSIGNED}| ){_VALUE}", _opaque(6), before=_NAMED_KEY),
    _rule("key", rf"{_NOT_DATA_KEY}key(?:{_OF_WHAT}{_IS}|{_ASSIGNED}| ){_VALUE}", _opaque(20)),
    _rule(
        "log sign cred",
        rf"(?<![a-z]){_LOGIN}{_OF_WHAT}(?: (?:with|as|using|is|are)|:) [\w.@+-]{{1,60}}"
        rf"(?: / {_VALUE}|(?:[/:]| and )(?=[^\s/]{{0,40}}[\d!@#$]){_BARE})",
        _no_remark,
    ),
    _rule(
        "pin cvv cvc ssn",
        rf"(?<![a-z])(?:pin(?: (?:code|number))?|cv[vc]2?|ssn)"
        rf"(?:{_OF_WHAT}(?:{_IS}| to (?=\d{{4}}))|{_ASSIGNED}| ){_DIGITS}",
    ),
    _rule(
        "number",
        rf"number(?:{_OF_WHAT}{_IS}| ){_GROUPS}",
        _unlike_a_word,
        before=r"(?:card|security|insurance|passport|account|routing|licen[cs]e) ",
    ),
    _rule("card iban", rf"(?<![a-z])(?:card|iban){_IS}{_ACCOUNT}"),
    _rule("code", rf"codes?{_OF_WHAT}{_IS}{_GROUPS}", _unlike_a_word, before=_LOCK),
    _rule(
        "code combin", rf"(?:code|combination) (?:for|to) (?:\w+ ){{1,3}}?(?:{_LOCK})is {_DIGITS}"
    ),
    _rule("code", rf"codes?(?:{_OF_WHAT}{_IS}| ){_VALUE}", _unlike_a_word, before=_LOCK),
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


def redact(text: str) -> str:
    """Replace each credential by `MASK`. Redacting the result again changes nothing."""
    # One byte per character, so that offsets carry over.
    while spans := sorted(_secrets(text, text.encode("ascii", "replace"))):
        pieces: list[str] = []
        done = 0
        for start, end in spans:
            if start >= done:
                pieces += text[done:start], MASK
            done = max(done, end)
        text = "".join(pieces) + text[done:]
    return text


def _secrets(text: str, narrow: bytes) -> Iterator[_Span]:
    yield from _provider_keys(text, narrow.translate(_RUNS))
    folded = narrow.translate(_FOLD)
    for trigger, rules in _TRIGGERED.items():
        if trigger in folded:
            yield from _triggered(text, folded, trigger, rules)


def _provider_keys(text: str, runs: bytes) -> Iterator[_Span]:
    end = 0
    while (start := runs.find(_LONG_RUN, end)) >= 0:
        end = runs.find(b" ", start) % (len(runs) + 1)
        if found := _PROVIDER_KEY.search(text, start, end):
            # A token may go on past its first run, as a JWT does.
            whole = _PROVIDER_KEY.match(text, found.start()) or found
            end = whole.end()
            yield whole.span()
        elif _is_random(text, start, end):
            yield start, end


def _is_random(text: str, start: int, end: int) -> bool:
    """A lone word of both cases and digits, well shuffled. Hashes and UUIDs have one case."""
    alone = not text[start - 1 : start].strip() and text[end : end + 1] not in set("/+=")
    word = text[start:end]
    if not alone or not 24 <= len(word) <= 200 or word.startswith(("sha", "AAAA")):
        return False
    return all(len(pattern.findall(word)) >= 3 for pattern in _SHUFFLED)


def _triggered(text: str, folded: bytes, trigger: bytes, rules: list[_Rule]) -> Iterator[_Span]:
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
