"""Numbers -> the coordinates of a chart. The pages' templates draw them as SVG."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import ceil, cos, floor, log10, pi, sin

Point = Sequence[float]


@dataclass(frozen=True)
class Axis:
    low: float = 0
    high: float = 1
    title: str = ""
    is_share: bool = False

    @property
    def ticks(self) -> list[float]:
        rough = (self.high - self.low) / 5 or 1
        power = 10.0 ** floor(log10(rough))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough * 0.999)
        return [count * step for count in range(ceil(self.low / step - 1e-9), floor(self.high / step + 1e-9) + 1)]

    def label(self, value: float) -> str:
        return f"{100 * value:.4g}%" if self.is_share else f"{value:.6g}"

    def place(self, value: float, start: float, end: float) -> float:
        share = (min(max(value, self.low), self.high) - self.low) / ((self.high - self.low) or 1)
        return round(start + share * (end - start), 1)


@dataclass
class Plot:
    title: str
    across: Axis
    up: Axis
    note: str = ""
    width: int = 300
    height: int = 230
    left: int = 46
    lines: list[dict[str, str]] = field(default_factory=list)
    marks: list[dict[str, float]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.top, self.right = 8, self.width - 16
        self.bottom = self.height - (38 if self.across.title else 22)
        self.centre, self.middle = (self.left + self.right) // 2, (self.top + self.bottom) // 2
        self.x_ticks = [(self._x(tick), self.across.label(tick)) for tick in self.across.ticks]
        self.y_ticks = [(self._y(tick), self.up.label(tick)) for tick in self.up.ticks]

    def line(self, points: Sequence[Point], style: str = "series-0", name: str = "") -> Plot:
        self.lines.append(
            {"points": " ".join(f"{self._x(x)},{self._y(y)}" for x, y in points), "style": style, "name": name}
        )
        return self

    def mark(self, x: float, y: float, low: float | None = None, high: float | None = None) -> Plot:
        ends = {"low": self._y(y if low is None else low), "high": self._y(y if high is None else high)}
        self.marks.append({"x": self._x(x), "y": self._y(y), **ends})
        return self

    def _x(self, value: float) -> float:
        return self.across.place(value, self.left, self.right)

    def _y(self, value: float) -> float:
        return self.up.place(value, self.bottom, self.top)


@dataclass
class Radar:
    """Each spoke runs from 0 at the centre to 1."""

    spokes: Sequence[str]
    series: Sequence[tuple[str, Sequence[float]]]
    radius: int = 100

    @property
    def rings(self) -> list[str]:
        return [self._outline([share] * len(self.spokes)) for share in (0.25, 0.5, 0.75, 1)]

    @property
    def labels(self) -> list[dict[str, object]]:
        return [{"text": text, "end": self._at(at, 1), "at": self._at(at, 1.12)} for at, text in enumerate(self.spokes)]

    @property
    def lines(self) -> list[dict[str, str]]:
        return [
            {"name": name, "points": self._outline(values), "style": f"series-{at}"}
            for at, (name, values) in enumerate(self.series)
        ]

    def _outline(self, values: Sequence[float]) -> str:
        return " ".join("{},{}".format(*self._at(spoke, max(value, 0))) for spoke, value in enumerate(values))

    def _at(self, spoke: int, value: float) -> tuple[float, float]:
        angle = 2 * pi * spoke / len(self.spokes)
        return round(self.radius * value * sin(angle), 1), round(-self.radius * value * cos(angle), 1)
