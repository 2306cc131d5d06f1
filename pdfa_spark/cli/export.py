"""The export command."""

import click

from pdfa_spark.cli.display import tell
from pdfa_spark.cli.wording import counted


@click.command("export")
@click.argument("model")
@click.option("-o", "--output", metavar="OUT", required=True, help="A .dot, .mmd or .json file.")
@click.option("--edges", metavar="N|all", help="How many edges to keep. By default, the main paths.")
def command(model: str, output: str, edges: str | None) -> None:
    """Write a model's graph for Graphviz or Mermaid, or as JSON."""
    from pdfa_spark.core.files import shown
    from pdfa_spark.report.export import export
    from pdfa_spark.storage.store import load_model

    graph = export(load_model(model), output, edges=edges)
    share = graph["traffic_share"]
    told = f"{counted(len(graph['states']), 'state')} and {counted(len(graph['edges']), 'edge')}"
    rest = " For more, add --edges N or --edges all." if share < 1 - 1e-9 and edges != "all" else ""
    tell(f"Wrote {shown(output)}: {told}, with {share:.1%} of all steps.{rest}")
