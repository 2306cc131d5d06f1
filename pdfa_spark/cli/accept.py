"""The accept command."""

from typing import Any

import click

from pdfa_spark.cli.display import print_json, printable
from pdfa_spark.cli.input_options import engine_options
from pdfa_spark.cli.wording import counted


@click.command("accept")
@click.argument("model")
@click.argument("ids", metavar="[CAUSE_ID]...", nargs=-1)
@click.option(
    "--until", metavar="TIME", help="Accept them in events before this time.  [default: for 30 updates]"
)
@click.option("--remove", is_flag=True, help="Let these causes count again.")
@click.option("--json", "as_json", is_flag=True, help="Print what is accepted as one JSON object.")
@engine_options
def command(
    model: str, ids: tuple[str, ...], until: str | None, remove: bool, as_json: bool, **_: Any
) -> None:
    """Stop known causes from failing a run. With no id, list the accepted ones."""
    from pdfa_spark.questions.accepting import accept, change_saved
    from pdfa_spark.storage.store import load_model

    loaded = load_model(model)  # first, since it says best what is wrong with a path
    if ids:
        accepted = change_saved(model, lambda saved: accept(saved, ids, until, remove)).accepted
    else:
        accepted = accept(loaded, ids, until, remove).accepted
    if as_json:
        print_json({"accepted": accepted})
        return
    for each in accepted:
        lapse = (
            f"until {each.until}"
            if each.updates_left is None
            else f"for {counted(each.updates_left, 'more update')}"
        )
        click.echo(printable(f"{each.id}  accepted {lapse}"))
    if not accepted:
        click.echo("No cause is accepted.")
