"""`knowledge.yaml`: the registry of a tenant's products, their versions and their sources."""

import re
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal
from unicodedata import normalize

from pathspec import GitIgnoreSpec
from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, model_validator

from memory.config_file import AnyCase, Section, SparseSection, parse_yaml, validated
from memory.errors import InputTooLarge, InvalidFile

MAX_ENTRIES = 500
# Patterns become regular expressions, whose time grows with a power of this number.
MAX_WILDCARDS = 4


def _printable(text: str) -> str:
    if not text.isprintable():
        raise ValueError("must be one line, with no control characters")
    return text


def _text(longest: int) -> StringConstraints:
    return StringConstraints(strip_whitespace=True, min_length=1, max_length=longest)


def _name(written: str) -> str:
    name = " ".join(normalize("NFKC", written).lower().split()).rstrip(".")
    if not re.fullmatch(r"[@.]?\w[\w .+#/-]*", name) or ".." in name:
        raise ValueError("must be letters and digits, with any of . + # / - _ or a space")
    return name


def _version(version: str) -> str:
    if not re.fullmatch(r"\w[\w .+!-]*", version):
        raise ValueError("must be letters and digits, with any of . + ! - _ or a space")
    return version


def _ref(ref: str) -> str:
    if not re.fullmatch(r"\w[\w./@+-]*", ref):
        raise ValueError("must be a Git branch, tag or full commit id")
    return ref


def _not_a_forge_page(url: str) -> str:
    """Such a page would be read as HTML, and give its menus instead of the docs."""
    if re.match(r"https://(?:github\.com/[^/]+/[^/]+|gitlab\.com/.+/-)/(?:tree|blob)/", url):
        raise ValueError("is a page about a repository: give the repository, with ref and path")
    return url


def _inner_path(written: str) -> str:
    path = PurePosixPath(written.replace("\\", "/").lstrip("/"))
    if ".." in path.parts:
        raise ValueError("must lie inside the source, with no '..'")
    return str(path)


def _pattern(pattern: str) -> str:
    if len(re.findall(r"\*+", pattern)) > MAX_WILDCARDS:
        raise ValueError(f"has more than {MAX_WILDCARDS} wildcards")
    pattern = pattern.removeprefix(".") if pattern.startswith("./") else pattern
    try:
        GitIgnoreSpec.from_lines([pattern])
    except (ValueError, re.error) as error:
        raise ValueError("is not a pattern as in .gitignore") from error
    return pattern


_OneOrMany = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
Location = Annotated[str, _text(2000), AfterValidator(_printable)]
_Name = Annotated[str, _text(64), AfterValidator(_name)]
_Pattern = Annotated[str, _text(200), AfterValidator(_printable), AfterValidator(_pattern)]
_Patterns = Annotated[tuple[_Pattern, ...], Field(max_length=100), _OneOrMany]
Ref = Annotated[str, _text(200), AfterValidator(_ref)]


class Probe(Section):
    """A question that the docs must answer. A bare string is a probe with only a question."""

    question: Annotated[str, _text(2000)]
    # Text that one of the passages found must contain.
    expect: Annotated[str, _text(2000)] | None = None

    @model_validator(mode="before")
    @classmethod
    def _bare_question(cls, probe: Any) -> Any:
        return {"question": probe} if isinstance(probe, str) else probe


class Entry(SparseSection):
    """One version of one product. `product`, `aliases` and `scope` are in lower case."""

    product: _Name
    version: Annotated[str, _text(64), AfterValidator(_version)]
    # The active version is served. An archived one is served only to a turn that names it.
    status: Annotated[Literal["active", "archived"], AnyCase]
    source_url: Annotated[Location, AfterValidator(_not_a_forge_page)]
    # Other names that users write for the product.
    aliases: Annotated[tuple[_Name, ...], Field(max_length=50), _OneOrMany] = ()
    scope: _Name = "reference"
    # The product for turns that name none.
    default: bool = False
    ref: Ref | None = None
    path: Annotated[Location, AfterValidator(_inner_path)] = "."
    include: _Patterns = ()
    exclude: _Patterns = ()
    probes: Annotated[tuple[Probe, ...], Field(max_length=100), _OneOrMany] = ()

    @model_validator(mode="before")
    @classmethod
    def _is_a_mapping(cls, entry: Any) -> Any:
        if not isinstance(entry, dict):
            raise ValueError("must be a mapping with product, version, status and source_url")
        return entry


def parse_manifest(content: bytes, name: str = "knowledge.yaml") -> tuple[Entry, ...]:
    """The entries, in the order written. `InvalidFile` names the entry and the field.

    No two entries have the same product and version, a product has at most one active entry,
    a name belongs to one product, and at most one product is the default.
    """
    listed = parse_yaml(content, name)
    if not isinstance(listed, list):
        raise InvalidFile(
            f"{name} must be a list of entries, each with product, version, status and "
            "source_url. Begin each entry with '- product:'."
        )
    if len(listed) > MAX_ENTRIES:
        raise InputTooLarge(f"{name} has more than {MAX_ENTRIES} entries.")
    places = [f"{name}, {_place(number, entry)}" for number, entry in enumerate(listed, 1)]
    entries = [validated(Entry, entry, place) for entry, place in zip(listed, places, strict=True)]
    _check_registry(entries, places)
    return tuple(entries)


def _place(number: int, entry: object) -> str:
    product = entry.get("product") if isinstance(entry, dict) else None
    named = isinstance(product, str) and product.isprintable() and 0 < len(product) <= 64
    return f"entry {number} ({product})" if named else f"entry {number}"


def _check_registry(entries: list[Entry], places: list[str]) -> None:
    holders: dict[tuple[str, ...], int] = {}
    for number, (entry, place) in enumerate(zip(entries, places, strict=True)):
        product = entry.product
        version = entry.version.lower().removeprefix("v")
        first = holders.setdefault(("version", product, version), number)
        if first != number:
            raise InvalidFile(f"{place}: version: entry {first + 1} already lists {entry.version}.")
        if entry.status == "active":
            first = holders.setdefault(("active", product), number)
            if first != number:
                raise InvalidFile(
                    f"{place}: status: entry {first + 1} is already the active version of "
                    f"{product}. Mark one of them archived."
                )
        for field, written in (("product", product), *(("aliases", a) for a in entry.aliases)):
            first = holders.setdefault(("name", re.sub(r"[ _-]", "", written)), number)
            if entries[first].product != product:
                raise InvalidFile(
                    f"{place}: {field}: {written!r} already names the product "
                    f"{entries[first].product!r} in entry {first + 1}. Use one product for both."
                )
        if entry.default:
            first = holders.setdefault(("default",), number)
            if entries[first].product != product:
                raise InvalidFile(f"{place}: default: entry {first + 1} is already the default.")
