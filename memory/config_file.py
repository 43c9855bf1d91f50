"""YAML files that people write, checked against a model, with errors that name the field."""

import re
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import yaml
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    TypeAdapter,
    ValidationError,
    model_validator,
)

from memory.errors import InputTooLarge, InvalidFile

MAX_FILE_BYTES = 1_000_000
MAX_NESTING = 32
MAX_VALUES = 200_000


# For a choice among lower-case words.
AnyCase = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
# The same for words with underscores: "Formal spec", "scatter-gather".
AnySpelling = BeforeValidator(
    lambda value: re.sub(r"[\s-]", "_", value.strip().lower()) if isinstance(value, str) else value
)


class Section(BaseModel):
    """Part of a file that people write. A misspelt field is an error, never ignored."""

    model_config = ConfigDict(extra="forbid", frozen=True)


class SparseSection(Section):
    """One in which a field with nothing after it counts as not given."""

    @model_validator(mode="before")
    @classmethod
    def _blank_is_unset(cls, given: Any) -> Any:
        if isinstance(given, dict):
            return {name: value for name, value in given.items() if value is not None}
        return given


class _TextLoader(yaml.SafeLoader):
    """Leaves scalars as text for the model to type, so `1.10` and `no` stay what was written."""

    yaml_implicit_resolvers = {  # noqa: RUF012
        first: [(tag, form) for tag, form in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(
                        problem=f"{key.value!r} is given twice", problem_mark=key.start_mark
                    )
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def read_bytes(path: Path) -> bytes:
    """A small file's content, reading no further than it takes to know that it is too large."""
    try:
        with path.open("rb") as file:
            return file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InvalidFile(f"Cannot read {path}: {error.strerror}.") from error


def parse_yaml(content: bytes, name: str) -> Any:
    """Plain lists, mappings and text. `name` is what errors call the file."""
    if len(content) > MAX_FILE_BYTES:
        raise InputTooLarge(f"{name} is larger than {MAX_FILE_BYTES:,} bytes.")
    try:
        _check_extent(content, name)
        return yaml.load(content, _TextLoader)
    except (yaml.YAMLError, ValueError) as error:
        cause = " ".join(str(error).replace('in "<byte string>", ', "at ").split())
        raise InvalidFile(f"{name} is not valid YAML: {cause}") from error


def _check_extent(content: bytes, name: str) -> None:
    """Refuse deep nesting, and aliases that multiply, before anything is built from them."""
    values = 0
    anchored: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    for event in yaml.parse(content, _TextLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, values))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            anchored[anchor] = values - before
        values += anchored.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if len(opened) > MAX_NESTING or values > MAX_VALUES:
            raise InputTooLarge(
                f"{name} is nested over {MAX_NESTING} deep or holds over {MAX_VALUES:,} values."
            )


def validated[T](model: type[T], data: object, name: str) -> T:
    try:
        return TypeAdapter(model).validate_python(data)
    except ValidationError as error:
        raise InvalidFile(f"{name}: {describe(error)}") from error


def describe(error: ValidationError) -> str:
    """The first few problems, each with its place. Values are left out: they may be secrets."""
    problems = []
    for problem in error.errors()[:5]:
        steps = [f"entry {step + 1}" if isinstance(step, int) else step for step in problem["loc"]]
        cause = "no such field" if problem["type"] == "extra_forbidden" else problem["msg"]
        cause = cause.removeprefix("Value error, ")
        problems.append(f"{'.'.join(steps)}: {cause}" if steps else cause)
    return "; ".join(problems)
