"""Every constant that bounds or shapes what is worked out from an automaton, with its reason."""

from typing import NamedTuple


class Tuning(NamedTuple):
    # The most events that a result names as expected in a state. Nobody reads a longer list.
    expected_events: int = 5
    # An event is expected only with this share of the likeliest one's probability. Smoothing gives less.
    expected_share: float = 0.05

    # Linear systems of up to this many states are factorised. A larger, well-mixed graph would take seconds.
    always_direct: int = 1000
    # Up to this many, they are factorised if iteration fails. Beyond it the result is approximate.
    max_direct: int = 20_000
    # The relative residual at which iteration stops, far below any digit that is shown.
    residual: float = 1e-10
    # Rounds of iteration, of 10 products with the matrix each. Only long, thin graphs need more.
    max_rounds: int = 100

    # Steps of the search for the likeliest traces, which bounds its time. After them fewer are listed.
    max_search_steps: int = 2_000_000
    # A distance leaves out prefixes that both automata put below this, and so errs by no more.
    distance_tolerance: float = 1e-6
    # The prefixes that the search for one distance may hold, which bounds its memory.
    max_prefixes: int = 2_000_000
    # The prefixes that the searches for all nearest neighbours may visit together, which bounds their time.
    neighbour_prefixes: int = 200_000_000

    # The KL divergence is exact up to this many pairs of states, and entries of their matrix.
    max_pairs: int = 100_000
    max_entries: int = 2_000_000
    # Beyond that it is estimated from this many simulated events, with a standard error.
    simulated_steps: int = 2_000_000

    # The events of one sampled trace, which must fit in memory.
    max_sampled_length: int = 100_000_000


TUNING = Tuning()
