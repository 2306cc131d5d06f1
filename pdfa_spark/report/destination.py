"""The kind of file that a report and an export write. Either may replace an earlier one of the two."""

from pdfa_spark.storage.guard import OutputKind, has_signature

# The mark that pdfa-spark leaves in the first lines of the page, and of JSON, DOT and Mermaid.
_SIGNATURE = rb'(name="generator" content="|"generator": "|^// |%% )pdfa-spark'


def drawing_file(*endings: str) -> OutputKind:
    return OutputKind("an earlier report or export", has_signature(_SIGNATURE), endings)


PAGE_FILE = drawing_file(".html", ".htm")
