"""How much a piece of text looks like a secret, whatever stands around it."""

import re
from enum import IntEnum

MASK = "[REDACTED]"

Span = tuple[int, int]


class Look(IntEnum):
    HARMLESS = 0  # the, expired, v1.2, /etc/shadow, ${TOKEN}
    WORD = 1  # sunshine
    NAME = 2  # user_id, ERR_CONN_42, BlueSky, python3
    LABEL = 3  # db-prod-2, Django5, purple-elephant-dances
    COINED = 4  # hunter2, a hash, a UUID
    SCRAMBLED = 5  # Winter2031!, a81Xk29dLq0z


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


GRAMMAR = word_set(
    """a about above after again all already also always am an and any anymore anything anyway are
    as at be because been before being below between both btw but by can can't cannot could did
    didn't do does doesn't don't down each either else ever every everything everywhere for from fyi
    had has have he her here here's his how i i'd i'll i'm i've if in inside instead into is isn't
    it it's its just lol may me might more much must my neither never no none not nothing now of off
    ok okay on once one only or our out over per please pls plus really she should since so some
    something somewhere still than thanks that that's thats the their them then there these they
    this those though through thx to today tomorrow too under unless until up us very via was wasn't
    we were what what's whatever when where whether which while who why will with within without
    won't would yes yesterday yet you your"""
)
# What people say about a password, as against the password itself.
_REMARKS = GRAMMAR | word_set(
    """active annoying any available awful bad blank bool broken bytes case coming complex
    confidential correct dead different done due easy empty enough expiring failing false fine
    forgotten free given going good gone great hard held hidden identical important incorrect
    insecure int invalid kept known last less like live long longer lost made mandatory memorable
    missing necessary new next nil null obsolete obvious old optional part pending personal plain
    plaintext present private public put quite random read ready remember required reset ridiculous
    right safe same secretstr secure sensitive sent set short shorter shown simple slow stale stolen
    str string strong stronger stuck stupid taken temporary terrible true unchanged undefined unique
    unknown unset useless valid visible weak weaker working written wrong log login sign get use
    access change connect unlock work expire someone anyone everyone nobody way far odd big low"""
)
_DESCRIPTION = re.compile(
    r"[a-z]+[a-df-z]ed|https?-?only|[a-z]+-(?:[a-z]+(?:ed|ing)|only|[a-z]*(?:sensitive|specific))"
    r"|(?:per|single|one|non|self|auto|two|multi|read|write)-[a-z]+|(?:[a-z]+-)+(?:in|of|to)-[a-z]+"
)
# Where code names a secret without giving it.
REFERENCE = re.compile(
    r"""\$\{.*|\$\(.*|\$[A-Z_]+|%\w+%|%s|\{.*|<.*|[*x.…•?]+|[A-Za-z_][A-Za-z_.]*[(\[].*|\w+://.*
      |(?:self|this|os|process|env|settings|config|request|req|args|user|form|var|secrets)\..*
      |(?:[A-Z]+_)+(?:PASS|PASSWORD|SECRET|TOKEN|KEY|KEY_ID|URL)|--?[a-z][a-z-]*
      |(?:[a-z]+_){1,2}(?:password|secret|token|key)|(?:~|\.\.?)?/[a-z_.][\w./-]*
      |[a-z_]+\)[\[)].*
      |.*(?:\]\(|://|\(\)|\)\.|[<>=]=\d).*|//.*|\[.*|None|null|nil|[Tt]rue|[Ff]alse|undefined""",
    re.VERBOSE,
)
_TECHNICAL = re.compile(
    r"""(?:sha|md|aes|rsa|argon|pbkdf|base|utf|oauth|[hrep]s|ed|v|x|tls|ssl|https?|ipv|wpa|fido|pkcs
          |iso|rfc|soc|u?int|float|cve|auth|fips|secp|curve|chacha)
          [-_/.]?v?\d{1,5}(?:[a-z]{1,2}\d?|[./-][\w.-]{1,12})?
      | ---.*|.*---|(?:ctrl|cmd|alt|shift)\+.*|1password|lastpass|keepass\w*
      | [a-z]\d{1,2}[a-z]?|\d[a-z]{1,2}|[45]xx|\d+-[a-z-]+
      | [$€£~]?\d[\d,.]*(?:[kmgt]i?b?|ms|[shdxy%+]|st|nd|rd|th|[ap]m|min|bits?|days?|hrs?|ghz)
      | [$€£]\d[\d,.]*|\d+(?:[.,:/]\d+)+\w{0,3}|\d{4}-\d\d-\d\d(?:t[\d:.+z-]+)?
      | [\w.+-]+@[a-z][\w-]*(?:\.[\w-]+)*\.[a-z]{2,}
      | \w+@[\d.]{7,15}|/?(?:[a-z]+/)*[a-z]*/[a-z]*|\*\W?\w+\W?\*|(?:[a-z]\.)+[a-z]
      | [\w./-]*\.(?:com|org|net|io|dev|local|internal|env|json|ya?ml|toml|txt|pem|pub|py|[jt]s|md
          |conf|ini|sh|html|xml|csv|pdf)(?:[:/].*)?""",
    re.VERBOSE | re.IGNORECASE,
)
_NAME = re.compile(
    r"[A-Z]{2,}(?:_[A-Z\d]{1,12})+|[A-Z]{2,6}-\d{1,5}|[a-z]+\d?(?:[_.][a-z]+\d{0,2}|_\d{1,2})+"
    r"|(?i:python|py|node|java|php|win(?:dows)?|ubuntu|rhel|ios|gpt|sqlite|psycopg|boto|urllib|route"
    r"|office|pg|postgres)-?\d[\d.]{0,5}|[a-z]+\d{0,2}-[a-z]+|[A-Za-z]+"
    r"|[A-Z][a-z]*(?:-[A-Za-z]+)|[a-z]{2,}\d{0,3}(?:[A-Z][a-z]+\d{0,2}){2,}"
    r"|[~_.@]*[A-Za-z]+\d?(?:[._]+[A-Za-z]+)+|[_@][a-z]+\d?|[A-Za-z_]{3,}=[\w.]+"
)
_LABEL = re.compile(
    r"[a-z]+\d{0,2}(?:-(?:[a-z]+\d{0,2}|\d[\d.]{0,2}[a-z]?))+|[A-Z][a-z]+\d|[A-Za-z/=-]+"
)
# A test value is masked like a real one: the user may only think that it is harmless.
_MADE_UP = re.compile(r"^[\w-]*(?:FAKE|EXAMPLE|DUMMY|fake|dummy|xxxx|XXXX)[\w-]*$")
_HASH = re.compile(r"[\da-f-]{7,}|[\dA-F-]{7,}")
_SIGN_WITHIN = re.compile(r"[!@#$%^&*+?~]")
_DIGIT_THEN_LETTER = re.compile(r"\d[A-Za-z]")
_CASE_CHANGE = re.compile(r"[a-z][A-Z]")


def look_of(piece: str) -> Look:
    """Of one piece without spaces that is not a plain number."""
    piece = piece[:200]
    lower = piece.lower().replace("’", "'")
    if len(piece) < 3 or lower in _REMARKS or _DESCRIPTION.fullmatch(lower):
        return Look.HARMLESS
    if piece[1:] == lower[1:] and lower.replace("'", "").isalpha():
        return Look.WORD
    if _MADE_UP.search(piece) and MASK not in piece:
        return Look.COINED
    if len(piece) < 4 or MASK in piece or REFERENCE.fullmatch(piece) or _TECHNICAL.fullmatch(piece):
        return Look.HARMLESS
    if not any(map(str.isalpha, piece)):
        return Look.WORD if any(map(str.isdigit, piece)) else Look.HARMLESS
    if piece.isalpha() and len(_CASE_CHANGE.findall(piece)) > len(piece) / 4 > 2:
        return Look.SCRAMBLED
    if _NAME.fullmatch(piece):
        return Look.NAME
    if _LABEL.fullmatch(piece):
        return Look.LABEL
    if _HASH.fullmatch(piece) or not any(map(str.isdigit, piece)):
        return Look.COINED
    both_cases = piece != lower and piece != piece.upper()
    mixed = both_cases or _SIGN_WITHIN.search(piece) or len(_DIGIT_THEN_LETTER.findall(piece)) > 1
    return Look.SCRAMBLED if mixed and len(piece) > 6 else Look.COINED
