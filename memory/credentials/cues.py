"""The words that announce a credential, and how little each needs to see after it."""

import re
import string
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import cache

from memory.credentials.looks import GRAMMAR, Look


class Place(IntEnum):
    """Where a piece of text stands, from the cue's point of view."""

    NAMED = 0  # the password for the VPN is X
    OFFERED = 1  # I can't find the password, try X
    NEAR = 2  # anywhere else in the sentence


@dataclass(frozen=True, slots=True, eq=False)
class Kind:
    """`needs` is the least look of a value in each place. Numbers count as far as `numbers`."""

    needs: tuple[Look, Look, Look]
    numbers: Place | None = None
    digits: int = 4


PHRASE = Kind((Look.WORD, Look.NAME, Look.COINED), Place.OFFERED)
PASSWORD = Kind((Look.WORD, Look.LABEL, Look.COINED), Place.NEAR)
CODE = Kind((Look.LABEL, Look.COINED, Look.COINED), Place.NEAR, digits=3)
KEY = Kind((Look.WORD, Look.COINED, Look.COINED), Place.OFFERED, digits=5)
LOGIN = Kind((Look.LABEL, Look.COINED, Look.SCRAMBLED), Place.NAMED)
VAGUE = Kind((Look.LABEL, Look.SCRAMBLED, Look.SCRAMBLED), Place.NAMED, digits=6)
TOPIC = Kind((Look.SCRAMBLED, Look.SCRAMBLED, Look.SCRAMBLED))
STRONGEST_FIRST = (PHRASE, PASSWORD, KEY, CODE, LOGIN, VAGUE, TOPIC)


@dataclass(frozen=True, slots=True)
class Cue:
    start: int
    end: int
    kind: Kind


_LOCKS = (
    "door|gate|alarm|garage|safe|lock|lockbox|padlock|keysafe|locker|keypad|keybox|entry|unlock|building"
    "|wifi|voicemail|vault|entrance|disarm|sim|phone|ipad|iphone|suitcase|shed|card|atm"
)
_SERVICES = (
    "api|access|secret|private|licen[cs]e|signing|encryption|master|account|app|auth|client|jwt|bot"
    "|webhook|deploy|session|shared|bearer|refresh|admin|service|product|activation|recovery|wifi"
    "|fi|wpa0?|network|security|subscription|personal|oauth|hmac|totp|0fa|ssh|aws|openai|stripe|github"
)
_DATA = (
    "primary|foreign|cache|idempotency|partition|sort|public|object|s0|redis|routing|shard|unique"
    "|composite|hash|lookup|dict|json|map|row|join|translation|project|issue|config|design|next|eos"
)
# The first that fits decides. A digit is written 0, and any other sign as a space.
_NAMES: tuple[tuple[str, str, Kind | None], ...] = (
    ("", "pass ?phrases?|mnemonic", PHRASE),
    ("seed|recovery|wallet|backup|secret|security|00|unlock", "phrase|words|seed", PHRASE),
    ("metamask|ledger|trezor|bitcoin|crypto", "phrase|words|seed", PHRASE),
    (
        "",
        "pass?w(?:or|ro|o|r)?[dt]|pass word|pwd?|pswd?|psk|pword|p w|passcode|pass code",
        PASSWORD,
    ),
    ("", r"contrase\?a|senha|wachtwoord|kennwort|mot de passe|maiden name|identified by", PASSWORD),
    ("security|secret|memorable|magic|code|safe", "answer|question|word", PASSWORD),
    ("my|wifi|admin|root|db|user|vpn|email|ssh|sudo|smtp|new|temp|and", "pass", PASSWORD),
    ("basic", "auth", LOGIN),
    (_DATA, "keys?|tokens?", None),
    (_SERVICES, "key(?: id| base)?|token|secret", KEY),
    ("", "apikey|apitoken|(?:access|auth)token|clientsecret|secretkey|accesskey|bearer", KEY),
    ("gpio|to|we|i|please|always|data|output|input|digital|analog|version|you", "pin", None),
    ("", "pin(?: code| number)?|pincode|cv[vc]0?|otp|totp|puk|ssn|iban|nino|sort code", CODE),
    ("", "keysafe|lockbox|padlock|keypad", CODE),
    ("", "social security|national insurance|national id|tax id|aadhaar|passport|0fa|mfa", CODE),
    (
        f"{_LOCKS}|access|security|backup|recovery|verification|0fa|mfa|otp|authenticator|auth|sms"
        "|guard|time|login|activation|secret|reset|confirmation|factor|office",
        "codes?|combination|combo",
        CODE,
    ),
    (
        "card|security|insurance|passport|account|acct|routing|licen[cs]e|ni|nhs|id|tax|cc|visa"
        "|identity|medicare|social|bank|file",
        "number|no|num",
        CODE,
    ),
    ("credit|debit|bank|my|company|corporate", "card|visa|amex|mastercard|social|sin", CODE),
    ("bank|checking|savings|current", "account|details", CODE),
    ("drivers?|driving|s", "licen[cs]e", CODE),
    ("", "cred(?:ential)?s?|log ?(?:in|on)s?|log(?:ged|ging|s)? (?:in|on)(?:to)?", LOGIN),
    (
        "",
        "sign(?:ed|ing)? ?in(?:to)?|ssh|unlocks?|authenticate|wi ?fi|sudo",
        LOGIN,
    ),
    ("", "gets? (?:you |me )?in(?:to)?", LOGIN),
    ("", "keys?|tokens?|secrets?|pass|passwords|pins|pat|combination|combo|auth", VAGUE),
    (
        "",
        "admin|root|user(?:name)?|codes?|routing|account|acct|card|alarm|safe|gate|lock|door|seed|p",
        None,
    ),
)
_HEADS = re.compile(f" ({'|'.join(dict.fromkeys(heads for _, heads, _ in _NAMES))})(?= )")
_SPACED = bytes(
    ord(sign.lower() if sign in f"{string.ascii_letters}?" else "0" if sign.isdecimal() else " ")
    for sign in map(chr, range(256))
)
_LOCK = re.compile(rf"\b(?:{_LOCKS})\b")
# Words that are cues only in this company. The cue ends where the match does.
_IN_COMPANY = tuple(
    (re.compile(pattern, re.IGNORECASE), kind)
    for pattern, kind in (
        (r"(?<!tests )(?<!to )pass(?=[:=])|(?<=the )pass(?= (?:for|is)\b)", PASSWORD),
        (
            r"(?<![^\s(])(?:admin|root)[/:](?=[^\s/]+(?:$|[.,;\n)]"
            r"| (?:on|for|and|to|works)\b))",
            PASSWORD,
        ),
        (r"(?:admin|root)(?= / )|user(?:name)?(?=[ :=]+(?:is )?\S+(?: /|,| and) )", LOGIN),
        (r"(?<=[,;/] )pass(?= \S+$)|(?<![^\s,])p(?=: ?\S+$)", PASSWORD),
        (r"(?:routing|account|acct|card)(?=(?: is|:)? #?\d[\d -]{7})", CODE),
        (r"(?:alarm|safe|gate|lock|door)(?=(?: is| to|:) (?!0\d[03]0)\d{4,8}\b(?<!00))", CODE),
        (r"(?:secret|token)(?=: \w+$)", KEY),
        (r"seed(?=(?: is|:)\s+(?:[a-z]+,? ){8})", PHRASE),
    )
)
_REST_OF_A_NAME = re.compile(r"(?:[_-][A-Za-z]+|_\d{1,3}|(?<=[A-Z])_E?\d{4})+(?![\w-])")
_IN_CODE = re.compile(r"[(\[\]>]|\.[a-z]")
_NEXT_WORD = re.compile(r"[ -]([a-z]+)(?= |[.,?](?!\w)|$)")
# After these the cue is still what the sentence speaks of. In "password reset" it is not.
_GOES_ON = GRAMMAR | frozenset(
    """changed set reads ends starts works remains stays became used saved stored written safe
    handy ready value number right ist lautet es est im u""".split()  # noqa: SIM905
)
_PLACES = frozenset(("host", "server", "port", "url", "page", "endpoint", "service", "gateway"))


def cues_in(text: str) -> Iterator[Cue]:
    # One byte per character, so that offsets carry over.
    narrow = text.replace("?", " ").replace("’", " ").encode("ascii", "replace")
    spaced = f" {narrow.translate(_SPACED).decode()} "
    for found in _HEADS.finditer(spaced):
        start, end = found.start(), found.end() - 1
        if _IN_CODE.match(text, end):
            continue
        kind = _kind(spaced[max(0, start - 16) : start].rpartition(" ")[2], found[1])
        if found[1].startswith(("code", "comb")) and _LOCK.search(
            spaced, max(0, start - 40), end + 40
        ):
            kind = CODE
        elif kind is None or found[1] in ("pass", "secret", "token"):
            for pattern, meant in _IN_COMPANY:
                if company := pattern.match(text, start, end + 80):
                    kind, end = meant, company.end()
        if not kind:
            continue
        if rest := _REST_OF_A_NAME.match(text, end, end + 40):
            yield Cue(start, rest.end(), TOPIC)
        elif _only_describes(text, end, kind):
            yield Cue(start, end, TOPIC)
        else:
            yield Cue(start, end + (found[1] == "no" and text.startswith(".", end)), kind)


def _kind(before: str, head: str) -> Kind | None:
    return next((kind for lead, kind in _meanings(head) if lead.fullmatch(before)), None)


@cache
def _meanings(head: str) -> list[tuple[re.Pattern[str], Kind | None]]:
    return [
        (re.compile(before or ".*"), kind)
        for before, heads, kind in _NAMES
        if re.fullmatch(heads, head)
    ]


def _only_describes(text: str, end: int, kind: Kind) -> bool:
    following = _NEXT_WORD.match(text, end, end + 40)
    if following is None:
        return False
    return following[1] in _PLACES if kind is LOGIN else following[1] not in _GOES_ON
