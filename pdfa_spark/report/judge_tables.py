"""What the page needs to judge a typed trace as `score` does (web/judge.js): automata and calibration."""

from typing import Any

import numpy as np

from pdfa_spark.detectors import surprise
from pdfa_spark.detectors.counts.detector import CountsDetector
from pdfa_spark.detectors.counts.familiar import KEY_BITS, event_keys
from pdfa_spark.detectors.counts.sorted_events import event_ranks
from pdfa_spark.detectors.judge import Judge
from pdfa_spark.detectors.order.detector import OrderDetector
from pdfa_spark.detectors.tuning import TUNING as DETECTORS_TUNING
from pdfa_spark.inputs.options import parse_extent
from pdfa_spark.model.automaton import Automaton
from pdfa_spark.model.likeliest import likeliest_symbols
from pdfa_spark.model.reading import Reading
from pdfa_spark.report.packing import Packed, packed


def pack_automaton(automaton: Automaton, **more: Any) -> Packed:
    with np.errstate(divide="ignore"):
        return packed(
            starts=automaton.starts.astype(np.int32),
            symbols=automaton.symbols,
            targets=automaton.targets,
            logProbs=np.log(automaton.probs).astype(np.float32),
            backoffs=automaton.backoffs,
            logBackoffWeights=np.log(automaton.backoff_weights).astype(np.float32),
            **more,
        )


def pack_walker(automaton: Automaton) -> dict[str, Any]:
    """Pack the automaton, and the constants by which `detectors.surprise` recovers after an odd event."""
    likeliest = likeliest_symbols(automaton)
    return {
        "arcs": pack_automaton(automaton, homes=automaton.homes, likeliest=likeliest),
        "likeliestKept": likeliest.shape[1],
        "oddLogProb": surprise.odd_log_prob(automaton),
        "lookahead": DETECTORS_TUNING.lookahead,
        "margin": DETECTORS_TUNING.margin_nats,
        "recoveries": DETECTORS_TUNING.max_recoveries,
    }


def pack_judge(judge: Judge, reading: Reading, max_arcs: int) -> dict[str, Any] | None:
    """Pack what judges a trace with no times or attributes. None if the page cannot reproduce `judge`."""
    calibration, detectors = judge.calibration, {type(each): each for each in judge.detectors}
    order, counts = detectors.get(OrderDetector), detectors.get(CountsDetector)
    known = {*OrderDetector.statistics, *CountsDetector.statistics}
    if not isinstance(order, OrderDetector) or not known.issuperset(calibration.scales):
        return None
    if isinstance(counts, CountsDetector) and len(counts.model.automaton.probs) > max_arcs:
        return None
    window = parse_extent(reading.window, "window")
    return {
        "rate": judge.rate,
        "running": judge.running,
        # `score` cuts a longer trace into windows, and needs times for windows of a duration.
        "longest": None if window is None else 0 if window.is_duration else window.amount,
        "limit": calibration.limit(judge.rate),
        "scales": {name: scale._asdict() for name, scale in calibration.scales.items()},
        "heldOut": packed(levels=calibration.levels, reaching=calibration.reaching),
        "usual": order.baseline._asdict(),
        "evidence": DETECTORS_TUNING._asdict(),
        "counts": _pack_counts(counts) if isinstance(counts, CountsDetector) else None,
    }


def _pack_counts(counts: CountsDetector) -> dict[str, Any]:
    automaton = counts.model.automaton
    return {
        "events": automaton.alphabet.events,
        "arcs": pack_automaton(
            automaton,
            ranks=event_ranks(automaton.alphabet.names, counts.order).astype(np.int32),
            perTrace=counts.per_trace,
            keys=event_keys(automaton.alphabet.names).astype(np.float64),
            familiarKeys=counts.familiar.keys,
            familiarBits=counts.familiar.bits,
            familiarLengths=counts.familiar.lengths,
            lengthBits=counts.familiar.length_bits,
        ),
        "keyBits": KEY_BITS,
    }
