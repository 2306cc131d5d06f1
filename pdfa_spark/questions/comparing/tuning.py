"""Every constant that shapes a result of `diff` or `changes`, with its reason."""

from typing import NamedTuple


class Tuning(NamedTuple):
    # The pooled graph is learned from at most so many events.
    graph_events: int = 1_000_000
    # With more kinds of event it gets fewer, in proportion, down to a tenth: its time grows with both.
    usual_kinds: int = 400
    # The most events that are drawn from a model that keeps no traces.
    simulated_events: int = 1_000_000

    # A trace is one cluster of the G-test. Where traces are few or long, they are cut to give so many.
    fewest_clusters: int = 100
    # In steps. Shorter parts of one trace would be far from independent.
    shortest_cluster: int = 200
    # The more traces there are, the longer one may be and stay whole, up to the next constant.
    whole_steps_per_trace: int = 50
    longest_whole: int = 10_000
    # A cell with fewer hits is not tested, and so does not raise the bar for the others.
    fewest_hits: int = 3

    # Two samples are cut alike if their shares of open cases differ by no more.
    like_open_shares: float = 0.01

    # A wait that either sample has in fewer cases is not tested, and does not raise the bar.
    fewest_timed_cases: int = 5
    # A step is slower only by more than this factor, so that summer time cannot make it so.
    least_factor: float = 1.05
    # A case with more waits at one step weighs only as much as so many.
    most_waits: int = 10
    # The standard errors that are allowed either way, in the estimate of how many waits an edge hides.
    hidden_wait_errors: float = 2.0

    # The rest is for `changes`. Its sample has at most so many steps, which bounds the driver's memory.
    sample_steps: int = 2_000_000
    # Among fewer cases a side, not even a difference in every case stands out from noise.
    fewest_a_side: int = 20
    # A wait must change by this share of the mean case, or by so many seconds if that is less. Otherwise the
    # milliseconds of automatic steps would be most of the changes in cases that last for days.
    instant_share: float = 1e-5
    longest_instant: float = 1.0

    # A cell with fewer hits, or fewer misses, cannot show a change and is not watched.
    fewest_watched: int = 5
    # Of each view, the commonest cells are watched. This bounds time and memory, as do the next two.
    most_cells: int = 4096
    most_blocks: int = 4096
    most_sums: int = 8_000_000  # blocks times cells
    # A wait is ranked among those of its time of day, or of week, in a log of so many days or weeks,
    fewest_cycles: float = 4
    # if its step has so many waits for each slot of two hours.
    waits_in_slot: int = 8
    # Each side of a point is cut into so many parts, whose scatter tells a burst from a lasting change.
    parts: int = 8

    # A change must last for a tenth of the cases, within these limits.
    shortest_stretches: tuple[int, int] = (16, 100)
    # The search stops at so many points. No reader follows more.
    most_points: int = 200
    # A change is placed by at most so many cells, each with at least this share of the best one's evidence.
    leading_cells: int = 32
    leading_share: float = 0.25
    # Each further jump, or a ramp, must lessen the squared error by so much, in units of the noise.
    jump_penalty: float = 12.0
    # The most points that are tried as one gradual change, and the places that are tried for its ends.
    longest_ramp: int = 30
    ramp_places: int = 40
    # Cells times places, in a small process. It only serves the estimate of `visible_shift`.
    usual_tests: int = 100_000

    # The share of the searched cases that may be fragments, or be missing as if they were.
    most_doubt: float = 0.01
    # The first horizon holds this share of the cases whole, unless more than the next share start too late.
    nearly_all: float = 0.99
    most_too_late: float = 1 / 2
    # It is longer still while only this share of the cases start too late for it.
    few_too_late: float = 1 / 16
    # Further searches of the latest cases. Each horizon is too long for a quarter as many as the one before.
    shorter_horizons: int = 4
    # Such a search takes so many times the cases that were too late before, and at least the next number.
    look_back: int = 8
    least_look_back: int = 20_000
    # There a change must have so many times the evidence of any point that an earlier search shows is false.
    over_noise: float = 2.0
    # Whether a difference in the latest cases must also show among those that end within the horizon.
    doubts_exports: bool = True

    # Only the largest groups are compared, and a column with more values than the next is refused.
    most_groups: int = 20
    most_values: int = 1000
    # A column of more numbers than `most_groups` is cut into bands near these quantiles, at round numbers
    # within the next share of them. The largest amounts often go their own way.
    band_quantiles: tuple[float, ...] = (0.25, 0.5, 0.75, 0.95)
    band_slack: float = 0.02
    # Two groups are matched by date if chance would set their dates so far apart less often than this.
    other_dates: float = 0.05
    # They are matched in blocks of so many cases of one, and a multiple of the other. Larger blocks waste
    # fewer cases, but more of them can lie across a change.
    matching_block: int = 4
    matching_ratios: tuple[int, ...] = (1, 2, 4, 8)
    # A group is set against the largest one that is worth this share of the best, once they are matched.
    good_match: float = 0.5
    # The horizon of two groups need hold only this share of each whole, and is too long for at most the next.
    group_whole: float = 0.95
    group_too_late: float = 0.25


TUNING = Tuning()
