"""`pdfa-spark info`. It checks the tables without parsing them, so that it answers at once."""

from collections.abc import Iterator, Mapping
from typing import Any

import click

from pdfa_spark.cli.display import print_json, printable
from pdfa_spark.cli.history import history_lines

_SHOWN_ITEMS = 8
_PATTERNS = ("headers", "masking")  # too long to read, so only --json shows them


@click.command("info")
@click.argument("path", metavar="MODEL_OR_STATE")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object, with nothing left out.")
def command(path: str, as_json: bool) -> None:
    """Show a model's size and how it was learned, or the runs of a state."""
    from pdfa_spark.core.errors import InputError
    from pdfa_spark.storage.versions import read_current

    try:
        manifest, _ = read_current(path)
    except InputError:
        from pdfa_spark.incremental.carried.history import state_info

        if (state := state_info(path)) is None:
            raise
        print_json(state) if as_json else click.echo(printable("\n".join(history_lines(state))))
        return
    facts = manifest["summary"] | {key: manifest[key] for key in ("settings", "reading", "format_version")}
    if as_json:
        print_json(facts)
        return
    if "accepted" in facts:
        facts["accepted"] = [each["id"] for each in facts["accepted"]]
    rows = list(_rows(facts))
    width = max(len(label) for label, text in rows if text)
    for label, text in rows:
        click.echo(printable(f"{label:<{min(width, 32)}}  {text}".rstrip()))


def _rows(facts: Mapping[str, Any], indent: str = "") -> Iterator[tuple[str, str]]:
    for key, value in facts.items():
        label = indent + (key.replace("_", " ") if key.isidentifier() else key)
        if value is None or value in ({}, []) or key in _PATTERNS:
            continue
        if isinstance(value, dict) and len(value) <= 4 * _SHOWN_ITEMS:
            if inner := list(_rows(value, indent + "  ")):
                yield from [(label, ""), *inner]
        else:
            yield label, _text(value)


def _text(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}"
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    if isinstance(value, list | dict):
        plain = len(value) <= _SHOWN_ITEMS and not any(isinstance(item, list | dict) for item in value)
        return ", ".join(map(_text, value)) if plain else f"{len(value):,} entries"
    return str(value)
