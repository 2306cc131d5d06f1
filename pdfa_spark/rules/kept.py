"""The latest cases that a model keeps, so that an update can find its rules again."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.arrow import TEXT, whole
from pdfa_spark.model.automaton import Automaton
from pdfa_spark.model.parts import Part, Tables
from pdfa_spark.rules.features import Steps, cases_by_value, holds_numbers
from pdfa_spark.rules.places import LogEnd
from pdfa_spark.rules.thresholds import TIME_UNITS, rounded_up
from pdfa_spark.rules.tuning import TUNING
from pdfa_spark.traces.alphabet import FIRST_EVENT, Alphabet
from pdfa_spark.traces.attributes import Values
from pdfa_spark.traces.batch import Batch, offsets_of
from pdfa_spark.traces.cases import start_times, times_of
from pdfa_spark.traces.span import MICROSECONDS

TABLE, ENDS_TABLE, PREFIX = "rule_cases", "rule_ends", "values of "
RARE = "<rare>"  # in place of a value that few cases have


@dataclass(frozen=True, eq=False)
class RuleCases(Part):
    """A sample of cases, oldest first, none of them empty. Their times are real time."""

    alphabet: Alphabet
    batch: Batch
    is_dated: bool
    earlier_ends: tuple[float, ...] = ()  # as in `Steps`

    @staticmethod
    def of(sample: Batch, alphabet: Alphabet, is_timed: bool, is_dated: bool) -> "RuleCases":
        """Take as much of a `sample` as is kept, from its end. The sample is in a random order."""
        batch = _last_events(
            replace(sample, times=sample.real_times if is_timed else None, instants=None, spans=None)
        )
        if is_timed:
            batch = batch.take(np.argsort(start_times(batch), kind="stable"))
        return RuleCases(alphabet, batch, is_timed and is_dated)

    def after(self, earlier: "RuleCases", decay: float) -> "RuleCases":
        """Put the `earlier` cases before these. The oldest go: by `decay`, by their age, and to make room."""
        if (earlier.is_dated, earlier.batch.times is None) != (self.is_dated, self.batch.times is None):
            return self
        rows = np.arange(int((1 - decay) * len(earlier.batch)), len(earlier.batch))
        if self.is_dated:  # by the median, which no wrong date moves
            oldest = np.median(start_times(self.batch)) - TUNING.kept_days * TIME_UNITS[0] * MICROSECONDS
            rows = rows[start_times(earlier.batch)[rows] >= oldest]
        old = earlier.batch.take(rows)
        unknown = Values(pa.nulls(1, TEXT), np.zeros(len(old.codes), np.int32))
        old = replace(
            old, attributes={name: old.attributes.get(name, unknown) for name in self.batch.attributes}
        )
        batch = Batch.concat([old, self.batch])
        if self.is_dated:
            batch = batch.take(np.argsort(start_times(batch), kind="stable"))
        batch = _last_events(batch)
        first = start_times(batch)[0] / MICROSECONDS if self.is_dated else np.inf
        return replace(
            self, batch=batch, earlier_ends=tuple(end for end in earlier.earlier_ends if end >= first)
        )

    def followed_no_further(self) -> "RuleCases":
        """Note where their input ended, since a later one will not show how these cases went on."""
        if not self.is_dated:
            return self
        return replace(self, earlier_ends=tuple(sorted({*self.earlier_ends, LogEnd.of(self.steps).seconds})))

    def only_ended(self) -> "RuleCases":
        return replace(self, batch=self.batch.take(np.flatnonzero(self.batch.has_ended)))

    @property
    def steps(self) -> Steps:
        return Steps(self.batch, self.is_dated, earlier_ends=self.earlier_ends)

    def blurred(self) -> "RuleCases":
        """Round the starts and the rare numbers, and drop the other rare values."""
        batch = self.batch
        attributes = {name: _blurred(name, values, batch) for name, values in batch.attributes.items()}
        times = None
        if batch.times is not None:
            starts = start_times(batch)
            finest = TUNING.date_resolution * np.ptp(starts) / MICROSECONDS
            unit = MICROSECONDS * next((unit for unit in TIME_UNITS if unit <= finest), 1)
            times = times_of(batch) - np.repeat(starts % unit if self.is_dated else starts, batch.lengths)
        return replace(self, batch=replace(batch, times=times, attributes=attributes))

    def to_tables(self) -> Tables:
        batch = self.batch
        lists = {"symbols": batch.symbols(self.alphabet)}
        lists |= {PREFIX + name: values.texts() for name, values in batch.attributes.items()}
        columns = {"ended": batch.has_ended}
        if batch.times is not None:
            lists["microseconds_waited"] = waits = np.diff(batch.times, prepend=0)
            waits[batch.offsets[:-1]] = 0
            columns |= {"start": start_times(batch)} if self.is_dated else {}
        arrays = {name: pa.LargeListArray.from_arrays(batch.offsets, each) for name, each in lists.items()}
        ends = pa.table({"seconds": pa.array(self.earlier_ends, pa.float64())})
        return {TABLE: pa.table(columns | arrays), ENDS_TABLE: ends}

    @classmethod
    def from_tables(cls, tables: Tables, automaton: Automaton) -> "RuleCases | None":
        if TABLE not in tables:
            return None
        rows, alphabet = tables[TABLE], automaton.alphabet
        symbols, is_dated = whole(rows["symbols"]), "start" in rows.column_names
        lengths = np.asarray(pc.list_value_length(symbols))
        offsets, times = offsets_of(lengths), None
        if "microseconds_waited" in rows.column_names:
            clock = np.cumsum(np.asarray(whole(rows["microseconds_waited"]).flatten()))
            times = clock + np.repeat(
                (rows["start"].to_numpy() if is_dated else 0) - clock[offsets[:-1]], lengths
            )
        attributes = {
            name.removeprefix(PREFIX): Values.of(whole(rows[name]).flatten())
            for name in rows.column_names
            if name.startswith(PREFIX)
        }
        codes = np.asarray(symbols.flatten()) - np.int32(FIRST_EVENT)
        batch = Batch(alphabet.names[FIRST_EVENT:], codes, offsets, np.ones(len(rows), np.int64), times=times)
        batch = replace(batch, ended=rows["ended"].to_numpy(), attributes=attributes)
        return RuleCases(alphabet, batch, is_dated, tuple(tables[ENDS_TABLE]["seconds"].to_pylist()))


def _last_events(batch: Batch) -> Batch:
    """The last cases that fit in the kept events, and one at least."""
    first = np.searchsorted(batch.offsets, batch.offsets[-1] - TUNING.kept_events)
    return batch.take(np.arange(min(int(first), len(batch) - 1), len(batch))).trimmed()


def _blurred(column: str, values: Values, batch: Batch) -> Values:
    names, cases = values.names, cases_by_value(values, batch)
    is_rare = pc.and_(pa.array(cases < TUNING.fewest_cases), pc.not_equal(names, ""))
    stand_ins = rounded_up(names, RARE) if holds_numbers(column, values) else pa.scalar(RARE, TEXT)
    return Values.of(pc.if_else(is_rare, stand_ins, names)).take(values.codes)
