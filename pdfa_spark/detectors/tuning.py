"""The constants that all detectors share, each with its reason. Each detector has its own beside these."""

from typing import NamedTuple


class Tuning(NamedTuple):
    # --- Calibration
    # Of cross-validation. A model of four fifths of the traces errs about as often as the whole one.
    folds: int = 5
    # The share of held-out traces that sets the scale of a statistic.
    tail: float = 0.05
    # The scale of a statistic whose highest values tie, as on a log of few variants.
    least_spread: float = 1.0
    # In spreads. Held-out traces were scored by other automata than the final one. Without slack, the rarest
    # ordinary variant could beat all its held-out copies, and alarm each time that it comes.
    slack: float = 0.05
    # Statistics are rounded up to this, so that equal rows can be stored once.
    resolution: float = 1 / 64
    # The default rate lets about `tail_traces` held-out traces pass the threshold, within these bounds. One
    # alone would set it by luck.
    tail_traces: int = 5
    lowest_default_rate: float = 0.001
    highest_default_rate: float = 0.05
    # A model of two or three traces resolves nothing, and must not flag everything.
    highest_rate: float = 0.99
    # Some slips survive `learn --clean`, and at a lower rate they would set the threshold. So its default
    # rate is at least this part of the share that it left out, up to a limit.
    surviving_share: float = 0.1
    highest_cleaned_rate: float = 0.005
    # For a detector with a calibration of its own. With fewer it would flag more than 1 normal case in 20.
    fewest_cases: int = 20
    # The sample of cases gets the driver's budget divided by this, since times and values make events larger.
    sample_divisor: int = 4
    # In nats, from which a service is named though the run has no excess of alarms. It must hold against
    # hundreds of candidates, and against bursts.
    clear_evidence: float = 20.0
    # The examples of a slow service.
    worst_traces: int = 5

    # --- How surprises add up. The report's script reads these too.
    # An impossible step counts as this.
    most_bits: float = 100.0
    # The mean divides by the length plus a padding, so that one rare step does not make a short trace
    # extreme. It is this share of the usual length, and at least this many steps.
    least_padding: float = 5.0
    padding_share: float = 0.25
    # A long trace has more chances to surprise. Beyond the usual length, a step loses `discount_bits`
    # for each doubling of its position, up to the limit.
    discount_bits: float = 2.5
    most_step_discount: float = 5.0
    # Times the usual length. The mean of a longer trace shrinks in proportion, or long ones would alarm most.
    long_trace: float = 3.0

    # --- Which step gets the blame
    # An event is odd if its surprise passes twice the automaton's entropy by this much.
    odd_nats: float = 3.5
    # After an odd event, other states are tried on the next `lookahead` events, and must win by the margin.
    # That is done a few times in one trace, to bound its cost.
    lookahead: int = 64
    margin_nats: float = 2.0
    max_recoveries: int = 4

    # --- Accepted causes
    # A case is mended so many times, to bound its cost. Its further accepted faults are passed over.
    most_mends: int = 16

    # --- The limits of an audit
    # A step that this share of the cases take, of those that get there, is part of the process.
    usual_share: float = 0.02
    # A step is rare under half of that share, or under it by this many standard errors.
    standard_errors: float = 3.5
    # The odds from which a case is a slip. Under even, since the log's own model makes each slip look
    # likelier.
    odds_if_clean: float = 0.7
    # Where slips are common, so is each kind of them. So a step is also rare below this multiple of the share
    # of steps that are evident slips, and the odds fall to `odds_times_share` over the share of such cases.
    slip_multiple: float = 2.5
    odds_times_share: float = 0.03


TUNING = Tuning()
