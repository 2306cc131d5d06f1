"""`python -m pdfa_spark.example FOLDER` writes the inputs of the guide."""

from pathlib import Path

import click
import pyarrow as pa
import pyarrow.csv

from pdfa_spark.example.exports import history_and_days, order_export
from pdfa_spark.example.services import raw_log, spans


def write_inputs(folder: Path) -> None:
    history, days = history_and_days()
    tables = {"orders.csv": order_export(), "history/events.csv": history}
    tables |= {f"events/day={date}/events.csv": events for date, events in days.items()}
    texts = {name: _as_csv(events) for name, events in tables.items()} | {
        "normal.json": spans(range(500)),
        "incident.json": spans(range(3600, 3800), slow=range(3700, 3760)),
        "app.log.1": raw_log(range(2000)),
        "app.log": raw_log(range(2000, 2500), failing=range(2240, 2252)),
    }
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def _as_csv(events: pa.Table) -> str:
    """No cell needs quotes."""
    sink = pa.BufferOutputStream()
    pyarrow.csv.write_csv(events, sink)
    return sink.getvalue().to_pybytes().decode().replace('"', "")


@click.command()
@click.argument("folder", type=click.Path(path_type=Path))
def main(folder: Path) -> None:
    """Write the example inputs of the guide into FOLDER, which must be new."""
    try:
        folder.mkdir(parents=True)
        write_inputs(folder)
    except OSError as error:
        raise click.UsageError(f"Cannot write {folder}: {error.strerror}. Name a new folder.") from None


if __name__ == "__main__":
    main()
