"""The manifest of a state: its last two snapshots, and the inputs that it has taken."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from pdfa_spark.core.errors import InputError
from pdfa_spark.incremental.carried.clock import shown_time
from pdfa_spark.incremental.ledger.comparison import Arrival, Relation, compare
from pdfa_spark.incremental.ledger.entry import Entry
from pdfa_spark.incremental.tuning import TUNING
from pdfa_spark.storage.open_cases import StateFolder
from pdfa_spark.traces.span import Timeline


class LeftEvents(NamedTuple):
    """The hashes of the events that left the state in one run."""

    parts: list[str]
    events: int
    latest: int  # the time of the latest of them
    left_at: int  # the state's time


@dataclass(frozen=True)
class StateSnapshot:
    """The state between two runs. Times are microseconds from 1970 UTC."""

    version: str = ""  # a hash of the runs that led to it, the same on every engine
    parts: list[str] = field(default_factory=list)
    rows: int = 0
    start: int | None = None  # of the first input that had events
    now: int | None = None
    start_evidence: float = 0.0  # in nats, that the start cut cases
    gap: float | None = None  # seconds
    time_zone: str | None = None  # in which its inputs were read
    latest: int | None = None  # the time of the latest held event, if it is known
    left: list[LeftEvents] = field(default_factory=list)  # of the runs within the timeout

    @property
    def all_parts(self) -> list[str]:
        return [*self.parts, *(part for each in self.left for part in each.parts)]

    @staticmethod
    def from_json(saved: dict[str, Any]) -> "StateSnapshot":
        return replace(StateSnapshot(**saved), left=[LeftEvents(*each) for each in saved["left"]])


@dataclass(frozen=True)
class TakenInput:
    """The input of one run: its `entry`, and the name and the times that came with it."""

    name: str | None  # given by the caller; without one, an input is known by its events
    digest: int  # of its events
    witnesses: list[int]  # its sketch
    now: int | None  # the --now that it came with
    is_complete: bool
    end: int | None  # its latest time that is not stray

    @property
    def entry(self) -> Entry:
        return Entry(event_digest=self.digest if self.witnesses else None, sketch=tuple(self.witnesses))

    def comes_again(self, new: "TakenInput", arrival: Arrival) -> bool:
        """Whether `new`, which was read as `arrival`, is this input."""
        if self.name is not None or new.name is not None:
            return self.name == new.name
        if self.witnesses or new.witnesses:
            return compare(arrival, self.entry) is Relation.SAME
        return (self.now, self.is_complete) == (new.now, new.is_complete)  # both are empty

    def __str__(self) -> str:
        time = self.now if self.end is None else self.end
        if self.name is not None:
            return f'"{self.name}"'
        return "with no time" if time is None else f"up to {shown_time(time)}"


@dataclass(frozen=True)
class Journal:
    """What the manifest holds. The snapshot before the last lets that run be repeated or redone."""

    command: str  # score or learn
    current: StateSnapshot = StateSnapshot()
    previous: StateSnapshot = StateSnapshot()  # from which the last run started
    taken: list[TakenInput] = field(default_factory=list)  # oldest first
    forgotten_until: int | None = None  # the latest end of an input that is no longer in `taken`
    # For `learn --redo`: the model from which the last run started, and the versions that run replaced.
    earlier_model: str | None = None
    replaced: list[str] = field(default_factory=list)
    history: list[dict[str, Any]] = field(default_factory=list)  # a line for each run, oldest first

    @staticmethod
    def read(folder: StateFolder, command: str) -> "Journal":
        saved = folder.manifest()
        if saved is None:
            return Journal(command)
        try:
            saved |= {name: StateSnapshot.from_json(saved[name]) for name in ("current", "previous")}
            journal = replace(Journal(**saved), taken=[TakenInput(**each) for each in saved["taken"]])
        except (KeyError, TypeError) as error:
            raise folder.damaged("its manifest has been changed") from error
        if journal.command != command:
            raise InputError(
                f"The state {folder.name} belongs to `{journal.command}`. Give `{command}` a folder of its "
                "own, since each takes every input once."
            )
        return journal

    def to_json(self) -> dict[str, Any]:
        snapshots = {"current": vars(self.current), "previous": vars(self.previous)}
        return vars(self) | snapshots | {"taken": [vars(each) for each in self.taken]}

    @property
    def sampled_events(self) -> list[int]:
        return [event for each in self.taken for event in each.witnesses]

    @property
    def files(self) -> list[str]:
        """The names of all that it refers to in its folder."""
        return [*self.current.all_parts, *self.previous.all_parts, *filter(None, [self.earlier_model])]

    def without_last_input(self, timeline: Timeline | None) -> "Journal":
        """Forget the last input, for `--redo`. Refuses if the `timeline` of its repair begins after it."""
        if not self.taken:
            raise InputError(
                "--redo replaces the last run of a state, and this one has had none. Leave it off."
            )
        last, reached = self.taken[-1], self.previous.now
        brought_news = last.end is not None and (reached is None or last.end > reached)
        if brought_news and last.end and timeline and timeline.span().start > last.end:
            raise InputError(
                f"--redo would drop the state's last input ({last}), but this one begins after it and so "
                "does not repair it. A run that only repeated that input added nothing. Leave --redo off."
            )
        return replace(self, taken=self.taken[:-1])

    def is_rerun(self, new: TakenInput, arrival: Arrival) -> bool:
        """Whether this is the last run's input. Refuses one that an earlier run took."""
        if self.taken and self.taken[-1].comes_again(new, arrival):
            if self.taken[-1].digest != new.digest:
                raise InputError(
                    f"The state has already taken an input named {new}, with other events. "
                    "Give each input a name of its own."
                )
            return True
        is_blank = new.name is None and new.now is None and not new.witnesses  # all of these are alike
        if not is_blank and any(earlier.comes_again(new, arrival) for earlier in self.taken):
            raise InputError(
                f"The state took this input ({new}) before its last run, and can repeat only that one. "
                "To go over older inputs, leave out --state, or give them in order to a new state."
            )
        return False

    def check_new(self, new: TakenInput, arrival: Arrival, is_redo: bool = False) -> None:
        """Refuse an input that holds much of an earlier one. A caller who names inputs vouches for them."""
        if new.name is not None:
            return
        on_redo = "If it is a repair of the last input, add --redo."
        on_redo = "--redo replaces only the last run, and no earlier one." if is_redo else on_redo
        for earlier in self.taken:
            if compare(arrival, earlier.entry, drops_repeats=True) is not Relation.NEW:
                raise InputError(
                    f"The input holds events that the state has already taken, with the input {earlier}. "
                    "They would count twice. Give only the new files, or choose the new rows with --where, "
                    f"such as \"day = '2024-03-01'\". {on_redo}"
                )
        if new.end is not None and self.forgotten_until is not None and new.end <= self.forgotten_until:
            raise InputError(
                f"The input ({new}) is older than the last {TUNING.state_entries} that the state took, so "
                "it may have been taken before. Leave out --state, or give it to a new state."
            )

    def with_line(self, line: dict[str, Any], replaces_last: bool) -> "Journal":
        """Add a run's `line` to the history, which forgets runs as the list of inputs does."""
        earlier = self.history[:-1] if replaces_last else self.history
        return replace(self, history=[*earlier, line][-TUNING.state_entries :])

    def after(self, new: TakenInput, snapshot: StateSnapshot, replaces_last: bool) -> "Journal":
        """Record a run that took `new` and made `snapshot`."""
        if replaces_last:
            replaced = [*self.replaced, self.current.version]
            return replace(self, current=snapshot, taken=[*self.taken[:-1], new], replaced=replaced)
        taken, forgotten_until = [*self.taken, new], self.forgotten_until
        if len(taken) > TUNING.state_entries:
            ends = (taken.pop(0).end, forgotten_until)
            forgotten_until = max((end for end in ends if end is not None), default=None)
        return Journal(self.command, snapshot, self.current, taken, forgotten_until, history=self.history)
