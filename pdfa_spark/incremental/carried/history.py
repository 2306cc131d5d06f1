"""The line that a state keeps for each of its runs. It holds no case ids."""

from typing import Any

from pdfa_spark.core.errors import InputError
from pdfa_spark.core.files import PathLike
from pdfa_spark.incremental.tuning import TUNING
from pdfa_spark.scoring.summary import ScoreSummary
from pdfa_spark.storage.guard import check_output
from pdfa_spark.storage.open_cases import STATE_OUTPUT, StateFolder


def state_info(path: PathLike) -> dict[str, Any] | None:
    """The command that a state belongs to, and its runs, oldest first. None if `path` holds no state."""
    try:
        check_output(path, STATE_OUTPUT)
    except InputError:
        return None
    manifest = StateFolder.open(path).manifest()
    return manifest and {"command": manifest["command"], "runs": manifest.get("history", [])}


def scored_run(summary: ScoreSummary) -> dict[str, Any]:
    """The causes that count come before the accepted ones."""
    causes = sorted(summary.causes, key=lambda each: each.accepted)[: TUNING.causes_in_history]
    return {
        "cases": summary.traces,
        "alarms": summary.anomalies,
        "expected_alarms": summary.expected_alarms,
        "verdict": summary.verdict,
        "causes": [{key: each[key] for key in ("id", "text", "cases", "accepted")} for each in causes],
    }
