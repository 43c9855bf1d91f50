"""Which product's docs a turn is about, and which version."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from memory.errors import UnknownProduct
from memory.references.catalog import Product
from memory.verdict import Edition

MAX_PRODUCTS = 4
_MAX_VERSIONS = 2

_DIGIT = re.compile(r"\d")
_SEPARATORS = re.compile(r"[\s_-]+")
_NUMBER = r"(\d{1,8}(?:\.\d{1,8}){0,3}(?:-?(?:a|b|rc|alpha|beta)\.?\d{0,3})?)(\.x)?(?!\w|\.\d)"
# "httpx 0.5 seconds" and "httpx 3.5 times slower" name no version.
_NO_UNIT = r"(?!\s?(?:%|(?:ms|s|secs?|seconds?|minutes?|hours?|days?|times|[kmg]i?b)\b))"
_AFTER_NAME = re.compile(
    rf"(?:'s)?[\s(,]{{0,3}}(version\s|release\s|v|[=~]?=\s?|@)?{_NUMBER}{_NO_UNIT}"
)
_BEFORE_NAME = re.compile(rf"(?<![\w.])(?:version\s|release\s|v){_NUMBER}\sof\s(?:the\s)?\Z")
_ANYWHERE = re.compile(rf"(?<![\w./-])(?:([a-z]{{1,30}})\s)?(version\s|v)?{_NUMBER}{_NO_UNIT}")
# After any other word, as in "python 3.11", the number is that word's.
_LEAD_INS = frozenset(
    """about and at for from in is of on or release running than the to under use using version
    versus vs with""".split()  # noqa: SIM905
)

# A product's name, and the version asked for or "".
Subject = tuple[str, str]


@dataclass(frozen=True, slots=True)
class Resolution:
    """`named` means by this request or its input. `subjects` are what the session remembers."""

    editions: tuple[Edition, ...] = ()
    named: bool = False
    subjects: tuple[Subject, ...] = ()
    notes: tuple[str, ...] = ()


def resolve(
    catalog: Sequence[Product], requested: str, text: str, remembered: Sequence[Subject]
) -> Resolution:
    """From the request, else the input, else the session, else the manifest's default."""
    if not catalog and not requested:
        return Resolution(subjects=tuple(remembered))
    text = text.casefold()
    mentions = _mentions(catalog, text)
    named = [_requested(catalog, requested)] if requested else list(mentions)[:MAX_PRODUCTS]
    in_session = [product for product in catalog if product.name in dict(remembered)]
    products = named or in_session or [product for product in catalog if product.default]

    subjects: list[Subject] = []
    for product in products[:MAX_PRODUCTS]:
        versions = list(_beside_name(product, text, mentions.get(product, ())))
        if len(products) == 1 and mentions.keys() <= {product}:
            versions += _elsewhere(product, text)
        if not versions and product not in mentions:
            versions = [version for name, version in remembered if name == product.name]
        distinct = list(dict.fromkeys(versions))[:_MAX_VERSIONS]
        subjects += [(product.name, version) for version in distinct or [""]]

    by_name = {product.name: product for product in products}
    editions, notes = [], []
    for name, version in subjects:
        if edition := _edition(by_name[name], version):
            editions.append(edition)
        else:
            kept = ", ".join(edition.version for edition in by_name[name].retained) or "none"
            missing = f"{name} {version} is not retained" if version else f"{name} is not live"
            notes.append(f"no docs: {missing} (retained: {kept})")
    # The default is not remembered, so a change of default reaches running conversations.
    worth_keeping = named or in_session or any(version for _, version in subjects)
    return Resolution(
        tuple(dict.fromkeys(editions)),
        bool(named),
        tuple(subjects) if worth_keeping else (),
        tuple(notes),
    )


def _plain(name: str) -> str:
    return _SEPARATORS.sub(" ", name.casefold()).strip()


def _requested(catalog: Sequence[Product], requested: str) -> Product:
    for product in catalog:
        if _plain(requested) in map(_plain, (product.name, *product.names)):
            return product
    known = ", ".join(product.name for product in catalog)
    advice = f"Use one of: {known}." if known else "Deploy docs with `knowledge sync` first."
    raise UnknownProduct(f"There are no docs for the product {requested!r}. {advice}")


@lru_cache(maxsize=256)
def _name_finder(catalog: tuple[Product, ...]) -> tuple[re.Pattern[str], dict[str, Product]]:
    named = {
        _plain(name): product for product in catalog for name in (product.name, *product.names)
    }
    # Longest first, so that "terraform cloud" is not taken for "terraform".
    forms = sorted(named, key=len, reverse=True)
    either = "|".join(r"[\s_-]".join(map(re.escape, form.split())) for form in forms)
    return re.compile(rf"(?<![a-z0-9])(?:{either})(?![a-z0-9])"), named


def _mentions(catalog: Sequence[Product], text: str) -> dict[Product, list[re.Match[str]]]:
    found: dict[Product, list[re.Match[str]]] = {}
    if catalog:
        finder, named = _name_finder(tuple(catalog))
        for mention in finder.finditer(text):
            found.setdefault(named[_plain(mention[0])], []).append(mention)
    return found


def _beside_name(product: Product, text: str, mentions: Sequence[re.Match[str]]) -> Iterator[str]:
    for mention in mentions:
        if after := _AFTER_NAME.match(text, mention.end()):
            marker, number, wildcard = after.groups()
            # "httpx 404" is a status, and "postgres 14" a version if its kin are retained.
            if marker or wildcard or "." in number or _near_retained(product, number):
                yield number
        elif before := _BEFORE_NAME.search(text, max(mention.start() - 50, 0), mention.start()):
            yield before[1]


def _elsewhere(product: Product, text: str) -> Iterator[str]:
    """A version that stands alone, as in "and in 0.18?", when only one product can be meant."""
    if not _DIGIT.search(text):
        return
    for match in _ANYWHERE.finditer(text):
        lead_in, marker, number, _ = match.groups()
        if lead_in and lead_in not in _LEAD_INS:
            continue
        marked = marker or lead_in in ("version", "release")
        if (marked and _near_retained(product, number)) or (
            "." in number and _edition(product, number)
        ):
            yield number


def _parts(version: str) -> list[str]:
    return version.casefold().removeprefix("v").split(".")


def _near_retained(product: Product, number: str) -> bool:
    major = _parts(number)[0]
    majors = (_parts(edition.version)[0] for edition in product.retained)
    return major.isdecimal() and any(
        kept.isdecimal() and abs(int(kept) - int(major)) <= int(kept) // 2 + 1 for kept in majors
    )


def _edition(product: Product, version: str) -> Edition | None:
    """The exact version, else the live or newest one that "0.18" is the beginning of."""
    if not version:
        return product.live
    asked = _parts(version)
    candidates = [*filter(None, [product.live]), *product.retained]
    fitting = [edition for edition in candidates if _parts(edition.version)[: len(asked)] == asked]
    return min(fitting, key=lambda edition: _parts(edition.version) != asked, default=None)
