"""The bounds command."""

from typing import Any

import click

from pdfa_spark.cli.input_options import input_options

_TEXT = """\
States, n                       {states:<12,} {sources[states]}
Symbols, |Σ|                    {symbols:<12,} {sources[symbols]}
Expected length, L              {length:<12.4g} {sources[length]}
Prefix-distinguishability, μ    {mu:<12.4g} {sources[mu]}
Accuracy in KL, ε               {epsilon:.4g}
Chance of failure, δ            {delta:.4g}

ε0  {epsilon_0:<10.3g} least share of an important candidate, doubled
ε1  {epsilon_1:<10.3g} error on transition probabilities
ε2  {epsilon_2:<10.3g} probability of frequent states
ε5  {epsilon_5:<10.3g} probability of frequent transitions
δ0  {delta_0:<10.3g} error probability of Test_Distinct
N0  {n_0:<10.3g} traces for a correct subgraph
N1  {n_1:<10.3g} traces for finding frequent states
N2  {n_2:<10.3g} traces for finding frequent transitions
N3  {n_3:<10.3g} traces for good multisets

Theorem 25 guarantees `learn --method paper` above {sample_size:.3g} traces.
Lemma 20 tells two states apart once {test_size:,} traces reach each."""


@click.command("bounds")
@click.argument("inputs", metavar="[MODEL] [INPUT]...", nargs=-1)
@click.option("--model", metavar="MODEL", help="Another way to give MODEL.")
@click.option(
    "--max-states", "--states", "states", type=int, help="n, an upper bound on the number of states."
)
@click.option("--symbols", type=int, help="The size of the alphabet.")
@click.option("--length", type=float, help="L, the largest expected length from any state.")
@click.option("--mu", type=float, help="The smallest prefix distance between two states.")
@click.option("--epsilon", type=float, help="The accuracy, in bits of KL divergence.  [default: 0.1]")
@click.option("--delta", type=float, help="The chance of failure.  [default: 0.05]")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@input_options
def command(inputs: tuple[str, ...], model: str | None, as_json: bool, **options: Any) -> None:
    """Work out the paper's sample sizes.

    Parameters that are not given are estimated: the alphabet and L from INPUT, the rest from MODEL. With
    none of these, the Reber grammar serves as an example.
    """
    from pdfa_spark.questions.diff.diff import is_model
    from pdfa_spark.storage.manifest import to_json
    from pdfa_spark.storage.store import load_model
    from pdfa_spark.theory.bounds import bounds

    if model is None and inputs and is_model(inputs[0]):
        model, inputs = inputs[0], inputs[1:]
    result = bounds(None if model is None else load_model(model), list(inputs) or None, **options)
    click.echo(to_json(result) if as_json else _TEXT.format(**result))
