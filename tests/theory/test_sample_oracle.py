import pytest

from pdfa_spark.model.divergence import kl_divergence
from pdfa_spark.model.record import sizes
from pdfa_spark.model.sampling import sample_batch
from pdfa_spark.theory.clark_thollard import clark_thollard
from pdfa_spark.theory.exact_oracle import ExactOracle
from pdfa_spark.theory.families import reber
from pdfa_spark.theory.queries import EMPTY_WORD, HIT, PrefixSet
from pdfa_spark.theory.sample_oracle import sample_oracle
from pdfa_spark.theory.simulation import SimulatedOracle

FIRST_X = PrefixSet({(0, "T"): 1, (1, "S"): 1, (1, "X"): HIT})
MIXED = PrefixSet.of(["PV", "PTT", "never"])


def check_frequencies(oracle):
    words = [(), ("b",), ("b", None), ("z",)]
    assert list(oracle.statisticals(PrefixSet.of("a"), words, tolerance=0.1)) == [0.6, 0.5, 0.3, 0]
    assert oracle.predicate(lambda trace: len(trace) == 2, tolerance=0.1) == 0.6
    assert oracle.l_inf(PrefixSet.of("a"), PrefixSet.of("c"), 0.1, 0.1) == pytest.approx(0.5)
    assert (oracle.statistical_calls, oracle.l_inf_calls) == (5, 1)


TRACES = [list(x) for x in ["ab"] * 3 + ["abb"] * 2 + ["a"] + ["cb"] * 3 + [""]]


def test_answers_are_the_frequencies_of_the_sample():
    with sample_oracle(TRACES) as oracle:
        check_frequencies(oracle)
        assert oracle.statistical(EMPTY_WORD, (None,), tolerance=0.1) == 0.1
        assert oracle.l_inf(PrefixSet.of("a"), PrefixSet.of("z"), 0.1, 0.1) is None


def test_a_spark_dataset_gives_the_same_answers(spark):
    frame = spark.createDataFrame([(trace,) for trace in TRACES], "trace array<string>")
    with sample_oracle(frame, trace="trace") as oracle:
        assert oracle.data.traces.engine.name == "spark"
        check_frequencies(oracle)


def test_a_sample_of_the_size_of_proposition_1_answers_within_alpha():
    truth = ExactOracle(reber()).l_inf(FIRST_X, MIXED, 0.1, 0.1)
    with sample_oracle(sample_batch(reber(), 200_000)) as oracle:
        assert oracle.l_inf(FIRST_X, MIXED, 0.1, 0.1) == pytest.approx(truth, abs=0.01)
        assert oracle.examples_needed() <= 200_000
        assert SimulatedOracle(oracle).l_inf(FIRST_X, MIXED, 0.1, 0.1) == pytest.approx(truth, abs=0.1)


def test_clark_thollard_learns_from_a_sample():
    with sample_oracle(sample_batch(reber(), 20_000)) as oracle:
        learned = clark_thollard(oracle, 6, 0.15, 7.6, threshold=0.01)
    assert sizes(learned)["states"] == 6
    assert kl_divergence(reber(), learned).per_trace < 0.1
