"""Choose how the free text of an input is read, from the options and a model's `Reading`."""

from dataclasses import replace

import pyarrow as pa

from pdfa_spark.core.errors import InputError
from pdfa_spark.inputs.columns.names import Roles, is_message_column, spelled, usual
from pdfa_spark.inputs.messages.corrections import read_corrections
from pdfa_spark.inputs.messages.masks import MASKING
from pdfa_spark.inputs.options import Options
from pdfa_spark.model.reading import Reading

_LEVEL_COLUMNS = "level loglevel levelname leveldisplayname severity severitytext lvl priority"


def with_message_role(roles: Roles, remembered: Reading) -> Roles:
    """If `--event` names a message among other columns, as in `level,message`, use its template."""
    is_literal_in_model = roles.names()["event"] == remembered.event and not remembered.masking
    messages = [field for field in roles.event if is_message_column(str(field))]
    if len(roles.event) < 2 or not messages or is_literal_in_model:
        return roles
    others = tuple(field for field in roles.event if field != messages[0])
    return replace(roles, event=others, message=(messages[0],))


def with_text_rules(
    reading: Reading, roles: Roles, head: pa.Table, options: Options, remembered: Reading
) -> Reading:
    """Fill in the fields of `reading` for free text. A model's templates need the model's masking."""
    keep_secrets = remembered.keep_secrets if options.keep_secrets is None else options.keep_secrets
    reading = replace(reading, keep_secrets=keep_secrets)
    if not roles.message:
        if options.templates:
            raise InputError("--templates needs messages. Name a column of free text with --message.")
        return reading
    level = None
    if not roles.event and (remembered.level or not remembered.masking):
        level = spelled(remembered.level or "", head.column_names) or usual(_LEVEL_COLUMNS, head.column_names)
    return replace(
        reading,
        level=level,
        masking=remembered.masking or MASKING,
        corrections=read_corrections(options.templates) if options.templates else remembered.corrections,
    )
