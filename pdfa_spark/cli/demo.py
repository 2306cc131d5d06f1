"""The demo command."""

import click


@click.command("demo")
@click.option("-o", "--output", metavar="DIR", default="demo", show_default=True, help="The folder to write.")
def command(output: str) -> None:
    """Learn, score and report on an example log."""
    from pdfa_spark.example.demo import demo

    demo(output)
