"""Run the benchmarks, and write their tables and plots into docs/benchmarks.md."""

import argparse
import logging
import re
from pathlib import Path

from tabulate import tabulate

from benchmarks import (
    ablations,
    accuracy,
    attributes,
    audit,
    changes,
    cut_cases,
    explaining,
    features,
    hdfs,
    raw_logs,
    repairs,
    spans,
    speed,
    state,
    stream,
    time_left,
    timing,
    updates,
    verdicts,
)
from benchmarks.bench import DOCS, Bench
from benchmarks.real import comparing_rules, days_off, deadlines, paging, rules
from benchmarks.real import tables as real

SUITES = {
    "pautomac": accuracy.pautomac,
    "real-logs": accuracy.real_logs,
    "ablations": ablations.ablations,
    "lead-over-n-grams": ablations.lead_over_n_grams,
    "hdfs": hdfs.anomalies,
    "loghub": raw_logs.loghub,
    "scrambled": verdicts.scrambled,
    "false-alarms": verdicts.false_alarms,
    "runaways": verdicts.runaways,
    "planted-slips": repairs.planted_slips,
    "labelled-slips": repairs.labelled_slips,
    "wrong-values": attributes.wrong_values,
    "dirty-logs": audit.dirty_logs,
    "clean-logs": audit.clean_logs,
    "audited-waits": audit.slow_steps,
    "cleaning": audit.cleaning,
    "clean-nights": audit.nights,
    "change-points": changes.published_logs,
    "shuffled-logs": changes.shuffled_logs,
    "planted-changes": changes.generated_logs,
    "bits-saved": explaining.bits_saved,
    "planted-rules": explaining.planted,
    "shuffled-attributes": explaining.shuffled,
    "cost-of-explain": explaining.cost,
    "slow-steps": timing.slow_steps,
    "timed-logs": timing.real_logs,
    "days-off": days_off.days_off,
    "cost-of-time": timing.cost,
    "time-left": time_left.time_left,
    "deadlines": deadlines.deadlines,
    "deadline-tenths": deadlines.tenths,
    "changed-waits": time_left.changed_waits,
    "spans": spans.real_faults,
    "planted-span-faults": spans.planted_faults,
    "span-false-alarms": spans.false_alarms,
    "cost-of-spans": spans.cost,
    "stretches": real.stretches,
    "fragments": real.fragments,
    "cuts": real.cuts,
    "real-nights": real.nights,
    "pages": paging.pages,
    "rules": rules.rules,
    "diff-rules": comparing_rules.diff_rules,
    "changes-rules": comparing_rules.changes_rules,
    "cut-cases": cut_cases.single_days,
    "carried-faults": state.faults,
    "carried-loans": state.loans,
    "cost-of-state": state.cost,
    "five-million": speed.five_million,
    "floors": speed.beside_floors,
    "xes": speed.xes,
    "raw-lines": speed.raw_lines,
    "large-alphabet": speed.large_alphabet,
    "daily-updates": updates.daily_updates,
    "scale": speed.scale,
    "shapes": speed.shapes,
    "start-up": speed.start_up,
    "scoring": speed.scoring,
    "stream": stream.open_cases,
    "features": features.features,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"some of: {', '.join(SUITES)}; all by default")
    parser.add_argument("--data", type=Path, required=True, help="the folder of real logs")
    parser.add_argument("--logs", type=Path, help="logs for the real-log bench; by default DATA/process")
    parser.add_argument("--flexfringe", type=Path, help="its binary, beside its ini folder")
    parser.add_argument(
        "--work", type=Path, default=Path("build/benchmarks"), help="for about 8 GB of generated logs"
    )
    options = parser.parse_args()
    if unknown := set(options.suites) - set(SUITES):
        parser.error(f"there is no suite {unknown.pop()}")
    options.work.mkdir(parents=True, exist_ok=True)
    data, flexfringe = options.data.resolve(), options.flexfringe and options.flexfringe.resolve()
    bench = Bench(data, options.work.resolve(), flexfringe, options.logs)
    logging.getLogger("pdfa_spark").setLevel(logging.ERROR)  # the suites provoke warnings by the thousand
    page = DOCS / "benchmarks.md"
    for name in options.suites or SUITES:
        table = tabulate(SUITES[name](bench), "keys", "github", disable_numparse=True)
        print(table, end="\n\n", flush=True)
        page.write_text(
            re.sub(f"(?s)(?<=<!-- {name} -->\n).*?(?=<!-- /{name} -->)", f"\n{table}\n\n", page.read_text())
        )


if __name__ == "__main__":
    main()
