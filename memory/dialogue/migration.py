"""How the slots of one schema version become those of the next.

A migration is checked when it is registered, so that no stored conversation can fail it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from memory.dialogue.slot_types import SlotType, SlotTypes, holds_every_value, slot_text
from memory.errors import InvalidInput, InvalidSlots


@dataclass(frozen=True, slots=True)
class Migration:
    """`drop` goes by the old names. `replace`, `otherwise` and `defaults` go by the new ones."""

    drop: Sequence[str] = ()
    rename: Mapping[str, str] = field(default_factory=dict)
    replace: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    otherwise: Mapping[str, str] = field(default_factory=dict)
    defaults: Mapping[str, str] = field(default_factory=dict)

    @property
    def empty(self) -> bool:
        return not (self.drop or self.rename or self.replace or self.otherwise or self.defaults)

    def checked(self, old: SlotTypes, new: SlotTypes) -> list[str]:
        """Refuse it if a value could be stranded, or return the slots whose values it converts."""
        try:
            for name in (*self.drop, *self.rename):
                old[name]
            for name, text in self.defaults.items():
                new[name].parse(text)
            for name, text in self.otherwise.items():
                new[name].parse_element(text)
            for name, replacements in self.replace.items():
                for text in replacements.values():
                    new[name].parse_element(text)
        except InvalidSlots as error:
            raise InvalidInput(f"The migration does not fit. {error}") from error
        sources = self._sources(old, new)
        return [name for name, source in sources.items() if self._converts(source, new[name])]

    def apply(
        self, slots: Mapping[str, object], types: SlotTypes, converted: Sequence[str]
    ) -> dict[str, object]:
        dropped = set(self.drop)
        moved = {self.rename.get(name, name): slots[name] for name in slots if name not in dropped}
        for name in moved.keys() & converted:
            moved[name] = self._converted(types[name], moved[name])
        for name in self.defaults.keys() - moved.keys():
            moved[name] = types[name].parse(self.defaults[name])
        return moved

    def _sources(self, old: SlotTypes, new: SlotTypes) -> dict[str, SlotType]:
        """The old slot that each new one takes its value from."""
        sources: dict[str, SlotType] = {}
        for name in sorted(old.by_name.keys() - set(self.drop)):
            heir = self.rename.get(name, name)
            if heir not in new.by_name:
                raise InvalidInput(
                    f"The new version has no slot {heir!r}. Say in the migration whether to drop "
                    f"{name!r}, or what to rename it to."
                )
            if heir in sources:
                raise InvalidInput(
                    f"Both {sources[heir].name!r} and {name!r} would become {heir!r}. Drop one."
                )
            sources[heir] = old[name]
        return sources

    def _converts(self, old: SlotType, new: SlotType) -> bool:
        if old.is_list and not new.is_list:
            fits = False
        elif old.choices and new.choices:
            fits = set(old.choices) <= {*new.choices, *self.replace.get(new.name, ())}
        else:
            fits = new.kind == "string" or holds_every_value(new.field, old.field)
        listed = self.replace.get(new.name, {}).keys()
        if old.choices or old.kind == "bool":
            every = set(old.choices or ("true", "false"))
            if strays := sorted(listed - every):
                raise InvalidInput(f"The slot {old.name!r} never had the value {strays[0]!r}.")
            fits = fits or (every <= listed and new.is_list >= old.is_list)
        if not fits and new.name not in self.otherwise:
            raise InvalidInput(
                f"The slot {old.name!r} goes from {old} to {new}, which a stored value may not "
                "fit. In the migration, replace its values, give one for `otherwise`, or drop it."
            )
        return bool(listed) or not fits or (old.kind, old.is_list) != (new.kind, new.is_list)

    def _converted(self, slot: SlotType, value: object) -> object:
        def element(old: object) -> object:
            text = slot_text(old)
            try:
                return slot.parse_element(self.replace.get(slot.name, {}).get(text, text))
            except InvalidSlots:
                fallback = self.otherwise.get(slot.name)
                return old if fallback is None else slot.parse_element(fallback)

        if not slot.is_list:
            return element(value)
        return [element(old) for old in (value if isinstance(value, list) else [value])]
