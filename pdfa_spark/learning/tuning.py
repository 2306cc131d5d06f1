"""Every constant that the default learner chooses and no formula dictates, with its reason.

Kernels get these as arguments, so a new value needs no compiling as long as it keeps its type (4.0, not 4):

    Tuning(decisions=DecisionTuning(merge_margin=5.0))
"""

from typing import NamedTuple


class EvidenceTuning(NamedTuple):
    """How a candidate is described and compared with a state."""

    # The heaviest nodes of a trie hold most of its evidence, and every comparison costs time for each node.
    profile_nodes: int = 32
    # A long, repeated suffix adds no evidence beyond this, and costs the square of its length.
    profile_depth: int = 8
    # In events. Weak, so that a handful of traces outweighs what a new state is expected to emit.
    prior_strength: float = 4.0
    # The unigram's weight beside the bigrams' square roots: it leaves room for pairs that were never seen.
    unigram_weight: float = 0.5
    # Added to each symbol's count in that unigram, as Jeffreys' prior does.
    pseudo_count: float = 0.5
    # The sample's events that the prior is counted on. More would hardly move the square roots.
    prior_events: int = 1_000_000
    # Node j differs with this prior probability over 1 + j, so that many light nodes do not add up to noise.
    difference_prior: float = 0.5
    # In nats: odds of 3,000 to 1, as the test runs thousands of times and a false alarm splits a state.
    distinct_above: float = 8.0
    # Standard errors that a difference must lie beyond what outliers could cause, to allow for sampling.
    outlier_slack: float = 1.0


class RankingTuning(NamedTuple):
    """How many safe states are considered. These bound the cost of a decision in a large graph."""

    # States looked at for each symbol of a candidate. The oldest come first, and they are the heaviest.
    root_reach: int = 8192
    # Of those, the ones scored on the whole profile. The next symbols alone rank the right one high.
    root_shortlist: int = 32
    # The same for the nodes below the candidate, which are many and only add to its score.
    inner_reach: int = 128
    inner_shortlist: int = 4


class DecisionTuning(NamedTuple):
    """When a candidate is merged, promoted, or sent to a ground state."""

    # The traces that a safe state needs; at least 1. Fewer say no more than the ground state already knows.
    fewest_traces: float = 3.0
    # Nats by which a merge must beat a new state: a wrong merge spoils a state, a spare state costs little.
    merge_margin: float = 3.0
    # The margin is smaller by a factor e where all but one in this many traces go on with the same symbol.
    # The prior expects that symbol already, so no state could win by a margin, and loops would be unrolled.
    forced_traces: float = 25.0
    # Nats of evidence that next symbols repeat, below which a candidate is noise and gets no state.
    scattered_below: float = 13.0
    # Those nats fall to 0 in an alphabet this small, where even noise repeats its symbols.
    small_alphabet: float = 40.0
    # With more traces than this for each next symbol, and `scattered_below` more, the repeats are plain.
    scattered_repeats: float = 2.0
    # A round takes every candidate within this factor of the largest: nearly in order, with few scans.
    round_span: float = 1.1


class StageTuning(NamedTuple):
    """How much is decided between two passes over the data."""

    # Each stage costs two passes. The last one decides on its sample, so this also bounds the model's size.
    max_stages: int = 8
    # A stage decides candidates down to the residual's size over this number, which keeps the stages few,
    decide_one_in: int = 3000
    # but only those with this many traces in the sample, which shapes their tries,
    sampled_traces: int = 15
    # and this many in the data. Smaller ones gain by waiting: more traces reach them by the next stage.
    counted_traces: int = 120
    # Copies in the sample for a prefix to be probed. One that occurs once is likely rare in the data too.
    probed_copies: float = 2.0


class WindowTuning(NamedTuple):
    """How long traces are cut up. A trace gives one observation for each time that it leaves the graph."""

    # Events in a window: enough to tell the state from a ground state, and then to fill a profile.
    length: int = 24
    # The head, which is followed from the true start, gets one event for this many traces: the more traces,
    # the deeper they resolve the graph by themselves.
    traces_per_head_event: int = 16
    # Ordinary cases are shorter than this, and stay whole.
    shortest_head: int = 64
    # Bounds the suffix that one trace puts into a sample.
    longest_head: int = 512


class RewiringTuning(NamedTuple):
    """How the arcs of a graph that was learned from windows are corrected."""

    # Rewire if heads hold less than this share of the events. Otherwise whole traces decided most arcs.
    head_share: float = 0.5
    # Each round routes the sample again, so their number is bounded.
    rounds: int = 12
    # Rounds without a better graph before giving up. The fit can dip while several arcs move at once.
    patience: int = 3
    # These four bound a round's cost: the sample's events, the busiest states as targets, the busiest arcs,
    # and the uses of each arc that are scored.
    events: int = 400_000
    states: int = 256
    arcs: int = 5000
    uses: int = 64
    # Events scored after each use. Later ones say little, as paths from different states run together.
    lookahead: int = 8
    # Nats for each factor e of a target's visits, so that the copies of a state die out.
    popularity: float = 3.0
    # Nats for each arc when two graphs are compared, so that the larger does not win by its size.
    arc_cost: float = 2.0
    # A target that falls this many nats behind is dropped without scoring the other uses.
    hopeless: float = 25.0


class HiddenTuning(NamedTuple):
    """The model with hidden states, for long traces in which no event rules a state out."""

    # It is tried if the graph's states emit this share of the events, as mixtures of states do,
    density: float = 0.9
    # and if contexts gain this many nats for each event at every depth down to this one. They gain nothing
    # where the graph is right, and their gains fade sooner where the source is not deterministic.
    context_gain: float = 2.5e-4
    context_depth: int = 3
    # It needs a third more states than the source has. An event costs their square.
    most_states: int = 96
    # These two make it smaller for a large alphabet and for a small sample, so that it takes less time.
    parameters: int = 120_000
    events_per_parameter: float = 6.0
    # A smaller model is not fitted, since the stages find such small sources by themselves.
    fewest_states: int = 24
    # Steps of gradient ascent, and the events in each. A source of 40 states takes 400, and one of 70, 800.
    steps: int = 800
    step_events: int = 4000
    # Adam's rates. At twice these, arcs turn deterministic before they are right.
    target_rate: float = 0.2
    emission_rate: float = 0.05
    # The share by which the targets' logits shrink in each step, so that a wrong arc can still move.
    decay: float = 0.003
    # Added to the logits into a state for each factor e by which it has under half the mean visits.
    revival: float = 0.1
    # A state with a lower belief is skipped, which saves most of the work once the structure shows.
    least_belief: float = 1e-3
    # It is done when, at two checks in a row, this share of the events took their symbol's likeliest arc.
    steps_per_check: int = 100
    deterministic_share: float = 0.88
    # States that are split at the first of those checks. Two that were taken for one can then part.
    splits: int = 3


class WayBackTuning(NamedTuple):
    """Which arcs lead from the ground states back to the safe states."""

    # The last events tell the state if they lead there this often. A wrong state causes more surprises.
    certainty: float = 0.995
    # Times that those events must have been seen, so that their agreement is no accident.
    fewest_uses: int = 6
    # The sample's events that are looked at. Common ways back show early.
    events: int = 100_000
    # Events remembered at most. If this many do not tell the state, more seldom do.
    depth: int = 5
    # The share of the events that a remembering node must match, which bounds the number of such nodes.
    least_share: float = 1 / 1000


class ContextTuning(NamedTuple):
    """How far context states are added."""

    # Each depth is one more back-off step in scoring, and few contexts repeat beyond it.
    max_depth: int = 8
    # Bounds the model's size.
    max_arcs: int = 1_000_000
    # A context that was seen once cannot predict an event that is left out.
    fewest_uses: int = 2
    # Nats that a depth must gain, in all and for each event. Choosing its smoothing gains a little by chance.
    least_gain: float = 2.0
    least_gain_per_event: float = 4e-6
    # Nats over all its events, for a context to stay in the model. Below this it only takes room.
    least_effect: float = 0.01


class DirectionTuning(NamedTuple):
    """How the contexts of a state learn from each other in which directions they deviate."""

    # Only the commonest take part: a row costs their cube, and rare ones show no direction.
    symbols: int = 24
    # The weight of the wider group's covariance, in rows.
    prior_rows: float = 3.0
    # Widens Σ. A row's α was fitted to all directions alike, and is too large for those that matter.
    scale: float = 1.25
    # A row that keeps less of its own counts than this would hardly move, and is left as it is.
    least_weight: float = 0.02


class SmoothingTuning(NamedTuple):
    """The search for each level's Pitman-Yor estimate."""

    # The α to try, ascending. The fit is flat within a factor of 4. The last gives the back-off row itself.
    strengths: tuple[float, ...] = (0.25, 1.0, 4.0, 16.0, 64.0, 256.0, 1024.0, 4096.0, 16384.0, 1e9)
    # The d to try: closer together near 1, where the estimate changes faster.
    discounts: tuple[float, ...] = (0.0, 0.3, 0.6, 0.75, 0.9)
    # t(c) = c to this power stands for the number of tables, which would otherwise have to be sampled.
    table_exponent: float = 0.2
    # Before a level of states is fitted, a count c passes c to this power on to its fallback.
    first_sweep_exponent: float = 0.3
    # Sweeps of the final estimate. The second replaces that guess with what the first has fitted.
    sweeps: int = 2
    # Added to each symbol's count in the last back-off row, so that no event is impossible.
    pseudo_count: float = 0.5
    # About this many arcs choose α and d: plenty for two numbers.
    fitted_arcs: int = 10_000
    # With a d below the first or an α above the second, each row gets its own α in place of a discount.
    small_discount: float = 0.5
    large_strength: float = 100.0
    # Rounds of EM for the prior over α. It has only as many numbers as there are strengths.
    em_rounds: int = 20
    # Added to each α's weight in each round, so that none is ruled out for good.
    em_floor: float = 0.01
    # About this many rows take part in EM: plenty for those numbers.
    fitted_rows: int = 2000
    # Rows whose sizes are within this factor share a prior,
    size_ratio: float = 4.0
    # in which the prior of all sizes counts as this many rows.
    pooled_rows: float = 2.0


class Tuning(NamedTuple):
    evidence: EvidenceTuning = EvidenceTuning()
    ranking: RankingTuning = RankingTuning()
    decisions: DecisionTuning = DecisionTuning()
    stages: StageTuning = StageTuning()
    windows: WindowTuning = WindowTuning()
    rewiring: RewiringTuning = RewiringTuning()
    hidden: HiddenTuning = HiddenTuning()
    way_back: WayBackTuning = WayBackTuning()
    contexts: ContextTuning = ContextTuning()
    smoothing: SmoothingTuning = SmoothingTuning()
    directions: DirectionTuning = DirectionTuning()


class RunawayTuning(NamedTuple):
    """Which cases are too long to learn from. They are left out before any learner runs."""

    # In events. A shorter case is no runaway, since it cannot teach much by itself.
    shortest_runaway: int = 1000
    # A runaway is this many times longer than every case but the few longest.
    times_longer: int = 10
    # Among fewer cases, no length is the usual one.
    fewest_cases: int = 10
    # "The few longest" are one case in 100, up to 20, or one in 2,000 if that is more.
    few_share: float = 1 / 100
    few_cases: int = 20
    few_share_of_many: float = 1 / 2000


TUNING = RunawayTuning()
