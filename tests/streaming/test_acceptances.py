"""A running stream follows what its saved model accepts."""

import shutil

import pdfa_spark
from tests.streaming.logs import later
from tests.streaming.test_micro_batches import EVENTS, Topic


def test_an_acceptance_counts_from_the_next_micro_batch(model, folders, tmp_path, run):
    def summary():
        """Of a hundred new cases whose second event is new."""
        cases = [f"{topic.number}-{number}" for number in range(100)]
        steps = [(0, EVENTS[0]["event"]), (60, "Refunded")]
        return topic.send([later(EVENTS[0], at, case=c, event=e) for at, e in steps for c in cases])[1]

    model.save(saved := tmp_path / "model")
    topic = Topic(pdfa_spark.load(saved), folders)
    topic.scorer.accepted_from = saved
    first = summary()
    assert first.verdict == "abnormal" and "Refunded" in first.causes[0].text

    assert run("accept", saved, first.causes[0].id).code == 0
    second = summary()
    assert second.verdict != "abnormal" and second.anomalies == 0 and second.causes[0].accepted

    shutil.move(saved, tmp_path / "away")
    third = summary()
    assert third.anomalies == 0 and "accepted causes, so they stay as they were" in " ".join(third.warnings)

    shutil.move(tmp_path / "away", saved)
    run("accept", saved, first.causes[0].id, "--remove")
    assert summary().verdict == "abnormal"
