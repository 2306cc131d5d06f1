"""Rerun the experiments, and put their tables and plots into the docs."""

import logging
import re
from pathlib import Path

import click
from matplotlib.figure import Figure
from tabulate import tabulate

from experiments import hardness, learning, oracles, power

DOCS = Path(__file__).parents[1] / "docs"

# Each takes a figure that it may draw on, and returns the rows of a table.
EXPERIMENTS = {
    "recovery": learning.recovery,
    "reber-sizes": learning.reber_sizes,
    "lemmas": power.lemmas,
    "simulation": oracles.simulation,
    "clark-thollard": oracles.learner,
    "adversary": hardness.adversary,
    "perturbed-parity": hardness.perturbed,
    "power": power.power,
    "sample-size": learning.sample_size,
    "outliers": learning.outliers,
}


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(EXPERIMENTS)))
@click.option(
    "--docs", type=click.Path(exists=True, path_type=Path), default=DOCS, help="The folder to update."
)
def main(names: tuple[str, ...], docs: Path) -> None:
    """Run the named experiments, or all of them."""
    logging.getLogger("pdfa_spark").setLevel(logging.ERROR)
    page = docs / "experiments.md"
    (docs / "images").mkdir(exist_ok=True)
    for name in names or EXPERIMENTS:
        figure = Figure(figsize=(10, 3.8), layout="constrained")
        table = tabulate(EXPERIMENTS[name](figure), "keys", "github", floatfmt=".3g", intfmt=",")
        click.echo(f"{name}\n\n{table}\n")
        if figure.axes:
            figure.savefig(docs / "images" / f"{name}.png", dpi=100)
        before, _, after = re.split(f"(?s)(<!-- {name} -->.*<!-- /{name} -->)", page.read_text("utf-8"))
        page.write_text(f"{before}<!-- {name} -->\n\n{table}\n\n<!-- /{name} -->{after}", "utf-8")


if __name__ == "__main__":
    main()
