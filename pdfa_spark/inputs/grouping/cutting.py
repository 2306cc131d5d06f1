"""Cut cases into visits at pauses, or into sliding windows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.errors import InputError
from pdfa_spark.inputs.columns.times import TimeParser, Times
from pdfa_spark.inputs.columns.values import join, numerals
from pdfa_spark.inputs.options import Extent, parse_extent
from pdfa_spark.traces.batch import BATCH_EVENTS, Batch, offsets_of

MAX_OVERLAP = 1000  # windows that one event can be in


@dataclass(frozen=True)
class Cutting:
    """How cases are cut. Lengths are in ticks of the times, except that windows may count events."""

    gap: float | None = None
    window: float | None = None
    stride: float = 1
    counts_events: bool = False

    def __bool__(self) -> bool:
        return bool(self.gap or self.window)

    @staticmethod
    def parse(
        gap: str | None, window: str | None, stride: str | None, parser: TimeParser | None
    ) -> "Cutting":
        pause, size, step = (
            parse_extent(gap, "gap"),
            parse_extent(window, "window"),
            parse_extent(stride, "stride"),
        )
        if pause and size:
            raise InputError("Give --gap or --window, not both.")
        if step and not (size and step.is_duration == size.is_duration):
            raise InputError("--stride needs a --window of the same kind: both numbers, or both durations.")
        if pause:
            return Cutting(gap=_ticks(pause, "gap", parser))
        if not size:
            return Cutting()
        step = step or size
        if not 1 <= size.amount / step.amount <= MAX_OVERLAP:
            raise InputError(
                f"--window must be from 1 to {MAX_OVERLAP:,} times --stride, so that no event is left out."
            )
        if size.is_duration:
            return Cutting(None, _ticks(size, "window", parser), _ticks(step, "stride", parser))
        if size.amount % 1 or step.amount % 1:
            raise InputError("--window and --stride count whole events, unless they have a unit such as 5m.")
        return Cutting(None, size.amount, step.amount, counts_events=True)

    def cut(self, batch: Batch, times: Times | None) -> Iterator[Batch]:
        """Cut the traces, and yield batches of a moderate size. Case a gives a#1, a#2; no case gives 1, 2."""
        if not self:
            for piece in batch.pieces() if len(batch) else ():
                shared = piece is not batch and piece.input_rows  # each piece would hold all the rows
                yield replace(piece, input_rows=shared.copied()) if shared else piece
            return
        if len(batch.codes):
            yield from self._parts(batch, times)
        if len(empty := np.flatnonzero(batch.lengths == 0)):
            yield batch.take(empty)

    def _parts(self, batch: Batch, times: Times | None) -> Iterator[Batch]:
        assert batch.cases is not None
        owners = np.repeat(np.arange(len(batch)), batch.lengths)
        firsts = batch.offsets[:-1][owners]
        if times is None or self.counts_events:
            times = Times(np.arange(len(owners)))
        starts, ends = self._visits(times, firsts) if self.gap else self._windows(times, firsts)
        owners = owners[starts]
        numbers = np.arange(len(starts)) - np.searchsorted(owners, owners) + 1
        piece_of = offsets_of(ends - starts)[:-1] // BATCH_EVENTS
        for rows in np.split(np.arange(len(starts)), np.flatnonzero(np.diff(piece_of)) + 1):
            cases = numerals(numbers[rows])
            if batch.cases[0].as_py():
                cases = join([batch.cases.take(owners[rows]), cases], "#")
            parts = batch.stretches(owners[rows], starts[rows], ends[rows])
            # Overlapping windows make many batches of one, and each would take all its rows along.
            yield replace(parts, cases=cases, input_rows=parts.input_rows and parts.input_rows.trimmed())

    def _visits(self, times: Times, firsts: Array) -> tuple[Array, Array]:
        rows = np.arange(len(firsts))
        starts = np.flatnonzero((rows == firsts) | (_since(times, rows - 1) > self.gap))
        return starts, np.append(starts[1:], len(rows))

    def _windows(self, times: Times, firsts: Array) -> tuple[Array, Array]:
        """Find the bounds of windows. Window k starts k strides into its case, and must add an event."""
        rows, elapsed = np.arange(len(firsts)), _since(times, firsts)
        latest = (elapsed // self.stride).astype(np.int64)
        earliest = np.maximum(0, (elapsed - self.window) // self.stride + 1).astype(np.int64)
        # Numbered on from case to case, so that both rise over the whole batch.
        base = np.cumsum(np.where(rows == firsts, np.roll(latest, 1) + 1, 0))
        earliest, latest = earliest + base, latest + base
        windows = np.unique(earliest)
        return np.searchsorted(latest, windows), np.searchsorted(earliest, windows, side="right")


def _since(times: Times, rows: Array) -> Array:
    elapsed = times.ticks - times.ticks[rows]
    return elapsed if times.fractions is None else elapsed + (times.fractions - times.fractions[rows])


def _ticks(extent: Extent, option: str, parser: TimeParser | None) -> float:
    if parser is None:
        raise InputError(f"This --{option} needs the time of each event. Name its column with --time.")
    if not extent.is_duration:
        if parser.kind != "numbers":
            raise InputError(f"--{option} needs a unit, such as {extent.amount:g}m or {extent.amount:g}s.")
        return extent.amount
    if parser.tick is None:
        raise InputError(
            f"The times are plain numbers, so --{option} cannot be a duration. Name their unit with "
            "--time-format (s, ms, us, ns or days)."
        )
    return float(f"{extent.amount / parser.tick:.14g}")
