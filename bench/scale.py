"""What all the measurements share."""

from dataclasses import dataclass

from processes import BENCH, BIN

MACHINES = BENCH / "machines"
FLAT = MACHINES / "flat.json"
IN_PROCESS = BIN / "statehive-bench"
Figures = dict[str, float]


@dataclass(frozen=True)
class Scale:
    """How much of the full work to do; --quick only shows that everything still runs."""

    shrink: int
    seconds: int

    def count(self, full: int) -> int:
        return full // self.shrink


def three_digits(value: float) -> str:
    return f"{float(f'{value:.3g}'):,.10g}"
