"""Gates: rules that pick cells by their features. They are text, so they fit any dataset."""

import math
from dataclasses import dataclass

from napari_te.model.pairs import has_quoted_value, read_pair, write_pair

GATED = "gated"
"""The reason of a cell that a gate excludes starts with this."""
GATED_BY_RESPONSE = f"{GATED} by its response"
"""Such a gate can create links, so the screen also looks at the cells that it excludes."""
FORMS = "ERK_peak=1.2: (from 1.2 on), area=200:900 or ERK_responded=yes"


@dataclass(frozen=True)
class Range:
    """FEATURE=LOW:HIGH. Both ends are inside, and either may be left open."""

    feature: str
    low: float = -math.inf
    high: float = math.inf

    @property
    def features(self) -> tuple[str, ...]:
        """The columns that it reads."""
        return (self.feature,)

    def __str__(self) -> str:
        low, high = (_number(end) if math.isfinite(end) else "" for end in (self.low, self.high))
        return f"{self.feature}={low}:{high}"

    def describe(self) -> str:
        """In words."""
        low, high = _number(self.low), _number(self.high)
        if math.isfinite(self.low) and math.isfinite(self.high):
            return f"{self.feature} from {low} to {high}"
        if math.isfinite(self.low):
            return f"{self.feature} ≥ {low}"
        return f"{self.feature} ≤ {high}" if math.isfinite(self.high) else f"any {self.feature}"


@dataclass(frozen=True)
class OneOf:
    """FEATURE=VALUE,VALUE, for names, counts, and yes or no."""

    feature: str
    values: str

    @property
    def features(self) -> tuple[str, ...]:
        """The columns that it reads."""
        return (self.feature,)

    def __str__(self) -> str:
        return write_pair(self.feature, self.values)

    def describe(self) -> str:
        """In words."""
        return f"{self.feature} = {self.values}"


@dataclass(frozen=True)
class Lasso:
    """X,Y=x y;x y;x y: a polygon in the plane of two features."""

    features: tuple[str, str]
    corners: tuple[tuple[float, float], ...]

    def __str__(self) -> str:
        corners = ";".join(f"{_number(x)} {_number(y)}" for x, y in self.corners)
        return f"{','.join(self.features)}={corners}"

    def describe(self) -> str:
        """In words."""
        return f"{' and '.join(self.features)} within a drawn outline"


Gate = Range | OneOf | Lasso


def parse_gate(text: str) -> Gate:
    """Raises a `ValueError` that shows the forms."""
    try:
        gate = _read_gate(text)
    except ValueError:
        raise ValueError(
            f"write a gate such as {FORMS}, with decimal points; not {text!r}"
        ) from None
    if isinstance(gate, Range) and gate.high < gate.low:
        raise ValueError(f"the gate {text} ends below where it starts")
    if isinstance(gate, Lasso) and len(gate.corners) < 3:
        raise ValueError(f"the outline {text} needs at least three corners")
    return gate


def parse_group(text: str) -> tuple[str, Gate]:
    """NAME:GATE."""
    name, _, gate = text.partition(":")
    if not name.strip() or "=" in name:
        raise ValueError(f"write a group as NAME:GATE, such as strong:ERK_peak=1.2:, not {text!r}")
    return name.strip(), parse_gate(gate)


def _read_gate(text: str) -> Gate:
    feature, rule = read_pair(text)
    if not (feature and rule) or feature[-1] in "<>!=":
        raise ValueError(text)
    if has_quoted_value(text):
        return OneOf(feature, rule)
    if ";" in rule:
        first, second = (name.strip() for name in feature.split(","))
        corners = [map(_finite, corner.split()) for corner in rule.split(";")]
        return Lasso((first, second), tuple((x, y) for x, y in corners))
    if ":" in rule:
        low, high = (end.strip() for end in rule.split(":"))
        return Range(
            feature, _finite(low) if low else -math.inf, _finite(high) if high else math.inf
        )
    return OneOf(feature, rule)


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(text)
    return number


def _number(value: float) -> str:
    return repr(float(value)).removesuffix(".0")
