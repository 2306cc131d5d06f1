"""Reading a log for a model's rules, which use what it offers and do without the rest."""

from contextlib import AbstractContextManager
from typing import Any

from pdfa_spark.inputs.columns.attributes import asked_attributes, check_learned
from pdfa_spark.inputs.keywords import InputOptions, Unpack, warn_if_unused
from pdfa_spark.inputs.log import Log
from pdfa_spark.inputs.read import open_log
from pdfa_spark.model.record import Model


def open_for_rules(model: Model, data: Any, **options: Unpack[InputOptions]) -> AbstractContextManager[Log]:
    """Open a log with those of the model's attributes that it has, or with the ones that `options` name."""
    learned, asked = model.reading.attributes, options.get("attributes")
    if asked is None:
        return open_log(data, model.reading.without_attributes(), if_offered=learned, **options)
    if learned:
        check_learned(asked_attributes(asked, learned, learned), learned)
    else:
        warn_if_unused(options, ["attributes"], "the model was learned with none")
    return open_log(data, model.reading, **options)
