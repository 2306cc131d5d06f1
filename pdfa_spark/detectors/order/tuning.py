"""The constants of slips and their repairs, each with its reason."""

from typing import NamedTuple


class Tuning(NamedTuple):
    # --- Slips in an audit
    # Of a stretch of random events, against a slip of one of the named kinds.
    noise_odds: float = 0.5
    # A trace is searched for an edit if it misses a rare step by no more than this. The search is costly.
    searched_bits: float = 1.0

    # --- Edits
    # That are skipped, extra, or moved past others. A larger edit is no slip.
    max_events: int = 3
    # The events that are repeated, or in two swapped stretches together.
    max_stretch: int = 12
    # ln 2: each further event makes a slip half as likely, so the smallest of several fitting edits wins.
    nats_per_event: float = 0.6931471805599453
    # An edit starts at most `lookback` events before the blamed one, and is compared on `lookahead` after it.
    lookback: int = 10
    lookahead: int = 24
    # A repair leaves no odd step within this many of it, nor on the way to the blamed one.
    margin_steps: int = 1

    # --- Whether a repaired trace is ordinary
    # A step is odd if its surprise passes twice the automaton's entropy by this much.
    odd_nats: float = 5.0
    # The surprise of an impossible step, which keeps sums finite.
    impossible_nats: float = 50.0
    # Over its last `order_steps` steps, a repaired trace is compared with events that come by frequency
    # alone. It must have this share of an ordinary trace's lead, or a scrambled trace would get a repair.
    order_steps: int = 48
    order_share: float = 0.25
    # The most that one step can lose in that comparison.
    max_loss_nats: float = 10.0
    # Keeps repairs in a log that has no order to begin with.
    slack_nats: float = 1.0


TUNING = Tuning()
