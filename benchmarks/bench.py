"""What every suite is given, and what it gives back."""

from dataclasses import dataclass
from pathlib import Path

from matplotlib.figure import Figure

Table = list[dict[str, object]]

DOCS = Path(__file__).parents[1] / "docs"


@dataclass(frozen=True)
class Bench:
    data: Path  # the real logs
    work: Path  # generated inputs are kept here between runs
    flexfringe: Path | None
    logs: Path | None = None  # any logs with dates, for the real-log bench; by default the process logs

    @property
    def model(self) -> Path:
        return self.work / "model"


def save_plot(figure: Figure, name: str) -> None:
    figure.savefig(DOCS / "images" / f"{name}.png", dpi=90, bbox_inches="tight")
