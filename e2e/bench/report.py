"""Samples, their medians, and the table at the end."""

import statistics
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

type Sample = dict[str, float]


class Samples:
    """Each arm's figures, round by round."""

    def __init__(self) -> None:
        self._taken: dict[str, list[Sample]] = defaultdict(list)

    def add(self, arm: str, sample: Sample) -> None:
        self._taken[arm].append(sample)
        figures = ", ".join(f"{name} {number(value)}" for name, value in sample.items())
        print(f"  {arm}: {figures}", flush=True)

    def alternate(self, rounds: int, arms: Mapping[str, Callable[[str], Sample]]) -> None:
        """Each round runs every arm, in the opposite order to the round before."""
        for index in range(rounds):
            for arm in list(arms)[:: -1 if index % 2 else 1]:
                self.add(arm, arms[arm](arm))

    def median(self, arm: str, figure: str) -> float:
        return statistics.median(sample[figure] for sample in self._taken[arm])


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


@dataclass(frozen=True)
class Row:
    title: str
    unit: str
    baseline: float
    ours: float
    note: str = ""

    def cells(self) -> list[str]:
        return [
            self.title,
            f"{number(self.baseline)} {self.unit}",
            f"{number(self.ours)} {self.unit}",
            f"{self.ours / self.baseline:.2f}×",
        ]


def table(rows: Iterable[Row]) -> str:
    """Markdown that also reads well in a terminal."""
    rows = list(rows)
    lines = [["Medians", "Baseline", "slicepack", "Ratio"]]
    lines += [row.cells() for row in rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    text = ["| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines]
    return "\n".join([*text, "", *(f"- {row.title}: {row.note}" for row in rows if row.note)])
