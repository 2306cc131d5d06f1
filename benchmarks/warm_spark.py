"""The seconds that work on a DataFrame takes in a warm Spark: `python -m benchmarks.warm_spark FOLDER`."""

import json
import sys
import time
from collections.abc import Callable

import pdfa_spark
from benchmarks.peers import floors

ROUNDS = 2  # after one to warm up


def seconds_of(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def main(folder: str) -> None:
    """Print the least time of each kind of work, as JSON."""
    events = floors.tuned_spark().read.parquet(folder)
    model = pdfa_spark.learn(events)
    works = {
        "floor": lambda: floors.discard(floors.grouped(events)),
        "score": lambda: floors.discard(model.score(events)),
    }
    for work in works.values():
        work()
    works["learn"] = lambda: pdfa_spark.learn(events)
    works["learn by path"] = lambda: pdfa_spark.learn(folder, engine="spark")
    rounds = [{name: seconds_of(work) for name, work in works.items()} for _ in range(ROUNDS)]
    print(json.dumps({name: min(seconds[name] for seconds in rounds) for name in works}))


if __name__ == "__main__":
    main(sys.argv[1])
