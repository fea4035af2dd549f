"""The declaration of a constant, and a run's checked values."""

from __future__ import annotations

import dataclasses
import enum
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Collection, Dict, Iterable, Mapping, NamedTuple

from nec.config.values import Rule, checked_value
from nec.core.errors import UserError

if TYPE_CHECKING:
    from nec.core.experience import Spec


class Tag(enum.Enum):
    STRUCTURAL = "shapes the stored weights, so whatever loads a run must agree with it"
    INCIDENTAL = "changes neither what is learned nor how it is scored"
    ADJUSTABLE = "leaves what is learned alone, so it may change when a run is resumed"
    PROTOCOL = "changes what a score means"
    FILE = "names a file whose content decides what is learned"
    NOT_INHERITED = "says how one run starts or where it runs, so a run that loads it does not take it over"
    IMPORTED = "lists modules to import, so it is never taken from saved data"


STRUCTURAL, INCIDENTAL, ADJUSTABLE, PROTOCOL, FILE, NOT_INHERITED, IMPORTED = Tag
UNSET: Any = ...  # None is a value like any other


class Kind(NamedTuple):
    """All that defaults may depend on."""

    images: bool
    continuous: bool = False
    grid: bool = False

    @classmethod
    def of(cls, spec: Spec) -> Kind:
        return cls(spec.is_image, spec.continuous, spec.is_grid)


@dataclass(frozen=True)
class Constant:
    """Without a `default`, the value comes from box_constants.py or atari_constants.py.

    `before` is the value under which the code does what it did before it had this constant. Runs and constants
    files from then get it, and so do the published algorithms.
    """

    name: str
    rule: Rule
    meaning: str = ""
    unit: str = ""
    default: Any = UNSET
    for_images: Any = UNSET
    tags: Collection[Tag] = ()
    before: Any = UNSET

    def __post_init__(self) -> None:
        if not (self.name.isidentifier() and self.name.isupper()):
            raise UserError(f"a constant is named {self.name!r}. Write its name in upper case, like BELL_WIDTH.")

    def using(self, default: Any = UNSET, **changes: Any) -> Constant:
        """The same constant for another agent, with that one's defaults and perhaps its own meaning."""
        return dataclasses.replace(self, **{"default": default, "for_images": UNSET, "before": UNSET, **changes})

    def default_for(self, kind: Kind) -> Any:
        return self.for_images if kind.images and self.for_images is not UNSET else self.default

    def checked(self, value: Any, source: str) -> Any:
        return checked_value(f"{source}: {self.name}", self.rule, value)


Declared = Dict[str, Constant]


def by_name(constants: Iterable[Constant]) -> Declared:
    """Of two declarations with one name, the later counts."""
    return {constant.name: constant for constant in constants}


def tagged(declared: Declared, *tags: Tag) -> list[str]:
    """The names of the constants that have any of these tags."""
    return [name for name, constant in declared.items() if any(tag in constant.tags for tag in tags)]


def earlier_values(constants: Iterable[Constant]) -> dict[str, Any]:
    return {constant.name: constant.before for constant in constants if constant.before is not UNSET}


class Constants(Dict[str, Any]):
    """One agent's values, as items and as attributes."""

    agent = "nec"

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None

    def __setattr__(self, name: str, value: Any) -> None:
        (vars(self) if name == "agent" else self)[name] = value


@dataclass(frozen=True)
class Overrides:
    """What the user asked for: a preset, then values. They are checked once the agent and its parts are known."""

    preset: str | None = None
    values: Mapping[str, Any] = field(default_factory=dict)
    sources: Mapping[str, str] = field(default_factory=dict)  # where each value came from, for messages

    def plus(self, values: Mapping[str, Any], source: str) -> Overrides:
        named = standard_names(values, source)
        return Overrides(self.preset, {**self.values, **named}, {**self.sources, **dict.fromkeys(named, source)})


def standard_names(given: Mapping[str, Any], source: str) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for given_name, value in given.items():
        name = given_name.strip().upper()
        if name in values and values[name] != value:
            raise UserError(f"{source}: {name} is given twice, with different values. Keep one.")
        values[name] = value
    return values
