"""Every size and limit of the page and the exports, with its reason."""

from typing import NamedTuple


class Tuning(NamedTuple):
    # The main paths, which a drawing opens on, have at most the states and edges that fit a laptop's screen.
    main_states: int = 34
    main_edges: int = 42
    # They stop at this share of all traffic, beyond which more edges are only clutter.
    main_share: float = 0.95
    # A graph of no more edges than this is shown in full.
    few_edges: int = 36
    # The page folds chains. So with `long_chain` edges or more to a branch, only the branches are limited.
    main_branches: int = 24
    long_chain: int = 3
    # In a tree, an edge counts for more down to this depth, or a wide tree would show only first events.
    rewarded_depth: int = 9
    # Where this share of a state's traces end, the end is drawn along with the state.
    notable_end: float = 0.2
    # A path is left unfinished where it has under this share of its first edge's traffic.
    thinned_out: float = 0.1
    # An automaton that was not learned has no counts, and is drawn as if from this many traces.
    nominal_traces: int = 1000

    # The most steps that the slider shows. More take Graphviz seconds, and nobody can read them.
    slider_steps: int = 400
    # Each notch shows this many times the steps of the last, so that the drawing grows evenly.
    slider_factor: float = 1.15
    # With more kinds of event than the first, a log gets a graph of its stages. If it has none, it opens
    # on its journeys if the slider shows under the second as a share of the process, which would say little.
    many_events: int = 50
    least_shown_share: float = 0.6
    # The most stages, which fit a screen with the ways that skip some, and the fewest that tell anything.
    stages: int = 10
    fewest_stages: int = 3
    # More than this share of the cases have each milestone, so that the way through all is the main one. The
    # page opens on the stages unless as many keep to the main paths of the process.
    most_cases: float = 0.5
    # The stages open with the steps that this share of the cases keep to. The rest are many thin arrows.
    main_cases: float = 0.8

    # The whole journeys that the page lists, and the most events of one. Nobody reads more.
    journeys: int = 30
    longest_journey: int = 300
    # The commonest prefixes in the tree of journeys, beside those of the listed ones: more than can be drawn.
    journey_prefixes: int = 2000
    # Example cases for each box and step. A few show what is typical.
    examples: int = 3
    # In events. A longer case is hard to read, and is an example only where there is no other.
    short_case: int = 80
    # The unflagged cases that came closest to an alarm, which show where the threshold lies.
    near_misses: int = 5
    # A waterfall marks a span as slow if under 1 in 1,000 of its kind have so long an own time.
    slow_bits: float = 10.0
    # Each bin of the model's waits is split into this many, so that a percentile is right within 4%.
    bin_splits: int = 4
    # The bins for each factor of 10 in the histogram of p-values, which keeps its bars wide enough to see.
    bins_per_decade: int = 6

    # The rest bound the size of the page. The steps of a graph, and as many boxes; the process gets half:
    max_steps: int = 100_000
    # Beyond those, the busiest steps into and out of each event, so that a rare one has a place too:
    kept_neighbours: int = 5
    # The model's arcs, beyond which the page leaves the automaton out and cannot judge typed traces:
    max_arcs: int = 1_200_000
    # The same two for a page that is saved with a notebook:
    inline_steps: int = 20_000
    inline_arcs: int = 100_000
    # The busiest states, whose nearest neighbours are named:
    max_told_apart: int = 2000
    # The rows of counts of flagged cases by cause and place, and of steps that a graph lacks:
    max_cause_places: int = 100_000
    max_new_steps: int = 20_000
    # The cases of the largest log whose every id is held with its status:
    max_statuses: int = 100_000
    # The flagged cases, worst first, and the further cases that are held as examples:
    max_flagged: int = 20_000
    max_examples: int = 5000
    # Of those examples, the ones for causes, and the ones for the new steps of each graph:
    examples_of_causes: int = 1000
    examples_of_new_steps: int = 200
    # The oddest traces of spans that get a waterfall, beside the summary's examples, and the spans of each:
    waterfalls: int = 100
    spans_of_waterfall: int = 500
    # The events that are held of one case, and of all cases together:
    events_of_case: int = 1000
    events_of_all_cases: int = 2_000_000


TUNING = Tuning()
