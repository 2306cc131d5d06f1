import pytest

from pdfa_spark.core.errors import InputError
from pdfa_spark.incremental.ledger.ledger import Ledger
from pdfa_spark.incremental.ledger.new_input import open_new_input
from pdfa_spark.inputs.read import open_log


def pairs_of(log):
    batches = log.traces.gather()
    return [pair for b in batches for pair in zip(b.cases.to_pylist(), b.events().to_pylist(), strict=True)]


def read(data, remembered=None, **options):
    """The traces by case."""
    with open_log(data, remembered, **options) as log:
        pairs = pairs_of(log)
    assert len(dict(pairs)) == len(pairs)
    return dict(pairs)


def reading_of(data, **options):
    with open_log(data, **options) as log:
        return log.reading


def _ledger(arrival):
    return Ledger().extended(arrival) if arrival else Ledger()


def sources_of(data, after=None, **options):
    """The input as an update would record it, after a run that read the input `after`."""
    with open_new_input(data, None, _ledger(after), **options) as (_, arrival):
        return arrival


def is_learned(data, after):
    return _ledger(after).has_learned(sources_of(data, after))


def read_new(data, after, **options):
    """The traces that an update would learn, by case."""
    with open_new_input(data, None, _ledger(after), state_events=[], **options) as (log, _):
        return dict(pairs_of(log))


def refusal(data, remembered=None, **options):
    with pytest.raises(InputError) as refused:
        read(data, remembered, **options)
    return str(refused.value)


def save(path, text, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode(encoding))
    return path
