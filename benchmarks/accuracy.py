"""Accuracy on PAutomaC and on real logs."""

import sys
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import pdfa_spark
from benchmarks.bench import Bench, Table, save_plot
from benchmarks.logs import by_activity
from benchmarks.peers import alergia, flexfringe
from benchmarks.peers.kneser_ney import KneserNey, Traces, best_bits_per_event
from benchmarks.process import Run, measure, product

REAL_LOGS = {
    "Sepsis": (["process/SEPSIS.xes.gz"], None),
    "Receipt": (["process/receipt.xes.gz"], None),
    "Road fines": (["process/RTFMP.xes.gz"], None),
    "BPI 2012": (["process/bpic2012.xes.gz"], None),
    "HDFS": (["hdfs/hdfs_train", "hdfs/hdfs_test_normal_sample"], "id-lines"),
    "MSNBC": (["clicks/msnbc_10k.txt"], "lines"),
    "FIFA": (["clicks/FIFA.dat"], "lines"),
}
OURS, BEST = "pdfa-spark", "FlexFringe, best preset for each problem"
PEER_LIMIT = 60  # seconds for one problem


def traces_of(files: object, format: str | None) -> Traces:
    return pdfa_spark.read_traces(files, format=format, **by_activity(files))["events"].to_pylist()


def held_out_split(data: Path, files: list[str], format: str | None) -> tuple[Traces, Traces]:
    """Every fifth trace is held out."""
    traces = traces_of([data / file for file in files], format)
    return [trace for at, trace in enumerate(traces) if at % 5 != 4], traces[4::5]


def real_logs(bench: Bench) -> Table:
    table: Table = []
    for name, log in REAL_LOGS.items():
        seen, unseen = held_out_split(bench.data, *log)
        model, (bits, order) = pdfa_spark.learn(seen), best_bits_per_event(seen, unseen)
        ours = model.evaluate(unseen)["bits_per_event"]
        table.append(
            {
                "Log": name,
                "States": f"{model.info()['states']:,}",
                OURS: f"{ours:.4f}",
                "Best n-gram (order)": f"{bits:.4f} ({order})",
                "Difference": f"{ours / bits - 1:+.2%}",
            }
        )
    return table


def excess_perplexity(stem: Path, log_probs: np.ndarray) -> float:
    return excess_over(np.loadtxt(f"{stem}.pautomac_solution.txt", skiprows=1), log_probs)


def excess_over(true_probs: np.ndarray, log_probs: np.ndarray) -> float:
    """The % of perplexity above the true model's, both normalised over the test set."""
    truth = true_probs / true_probs.sum()
    return float(100 * np.expm1(truth @ (np.log(truth) - log_probs + np.logaddexp.reduce(log_probs))))


def _attempts(bench: Bench, stem: Path) -> dict[str, tuple[Run | None, np.ndarray]]:
    """For each learner that finishes a problem: its run, and its log-probabilities of the test traces."""
    train, test = Path(f"{stem}.pautomac.train"), Path(f"{stem}.pautomac.test")
    run = product("learn", train, "--format", "pautomac", "-o", bench.model)
    attempts: dict[str, tuple[Run | None, np.ndarray]] = {
        OURS: (run, pdfa_spark.load(bench.model).score(test)["log_prob"].to_numpy())
    }
    if bench.flexfringe:
        copies = [flexfringe.labelled(file, bench.work / f"{file.suffix[1:]}.dat") for file in (train, test)]
        for preset in flexfringe.PRESETS:
            with suppress(TimeoutError):
                run = flexfringe.learn(bench.flexfringe, preset, copies[0], PEER_LIMIT)
                attempts[f"FlexFringe, `{preset}`"] = run, flexfringe.log_probs(bench.flexfringe, *copies)
    with suppress(TimeoutError):
        run = measure(sys.executable, alergia.__file__, train, test, limit=PEER_LIMIT)
        attempts["AALpy, Alergia"] = run, np.array(run.out.split(), float)
    n_gram = KneserNey(traces_of(train, "pautomac"), 4)
    attempts["Kneser-Ney 4-gram"] = (
        None,
        np.array([n_gram.log_prob([trace]) for trace in traces_of(test, "pautomac")]),
    )
    return attempts


def pautomac(bench: Bench) -> Table:
    excess: dict[str, dict[int, float]] = defaultdict(dict)
    runs: dict[str, list[Run]] = defaultdict(list)
    problems = sorted(int(file.name.split(".")[0]) for file in bench.data.glob("pautomac/*.train"))
    for problem in problems:
        stem = bench.data / "pautomac" / str(problem)
        for name, (run, log_probs) in _attempts(bench, stem).items():
            excess[name][problem] = excess_perplexity(stem, log_probs)
            runs[name] += [run] if run else []
            if name.startswith("FlexFringe"):
                excess[BEST][problem] = min(excess[name][problem], excess[BEST].get(problem, np.inf))
        print(problem, {name: round(values.get(problem, np.nan), 3) for name, values in excess.items()})
    _plot(excess, problems)
    return [
        {
            "Learner": name,
            "Solved": len(values := np.array(list(by_problem.values()))),
            "Mean excess": f"{values.mean():.3f}%",
            "Geometric mean": f"{np.exp(np.log(values).mean()):.3f}%",
            "Time for all": f"{sum(run.seconds for run in runs[name]):.0f} s" if runs[name] else "",
            "Median memory": f"{np.median([run.mebibytes for run in runs[name]]):.0f} MiB"
            if runs[name]
            else "",
        }
        for name, by_problem in excess.items()
    ]


def _plot(excess: dict[str, dict[int, float]], problems: list[int]) -> None:
    figure = Figure((9, 3.6))
    axes = figure.subplots()
    order = sorted(problems, key=excess[OURS].__getitem__)
    for name, marker in ((OURS, "o"), (BEST, "s"), ("AALpy, Alergia", "^"), ("Kneser-Ney 4-gram", "x")):
        if name in excess:
            axes.semilogy(
                list(map(str, order)), [excess[name].get(p) for p in order], marker, label=name, markersize=5
            )
    axes.set(xlabel="PAutomaC problem", ylabel="Excess perplexity, % (lower is better)")
    axes.legend(frameon=False, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4)
    save_plot(figure, "pautomac")
