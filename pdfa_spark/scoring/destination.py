"""The kind of file that holds the rows of `score` or `audit`. Only such a file is replaced by them."""

from pdfa_spark.scoring.layout import CASE_SCHEMA, EVENT_SCHEMA
from pdfa_spark.storage.outputs import rows_starting

# A log may well start with case, position, event and time, so it takes `surprise` to tell rows of events.
SCORES_FILE = rows_starting(CASE_SCHEMA.names[:3], EVENT_SCHEMA.names[:5])
