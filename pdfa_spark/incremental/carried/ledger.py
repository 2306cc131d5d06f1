"""What a state remembers of its runs, so that the last can be repeated and no input is taken twice."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from pdfa_spark.core.errors import InputError
from pdfa_spark.incremental.carried.arrivals import WITNESSES, Arrivals
from pdfa_spark.incremental.carried.clock import shown_time
from pdfa_spark.storage.open_cases import StateFolder

REMEMBERED_INPUTS = 400  # older ones are known only by their time
OVERLAP_WITNESSES = WITNESSES // 4  # a few events that were delivered twice are no overlap


class Left(NamedTuple):
    """The hashes of the events that left the state in one run."""

    parts: list[str]
    events: int
    latest: int  # the time of the latest of them
    left_at: int  # the state's time


@dataclass(frozen=True)
class Snapshot:
    """The state between two runs. Times are microseconds from 1970 UTC."""

    version: str = ""  # a hash of the runs that led to it, the same on every engine
    parts: list[str] = field(default_factory=list)
    rows: int = 0
    start: int | None = None  # of the first input that had events
    now: int | None = None
    start_evidence: float = 0.0  # in nats, that the start cut cases
    gap: float | None = None  # seconds
    latest: int | None = None  # the time of the latest held event, if it is known
    left: list[Left] = field(default_factory=list)  # of the runs within the timeout

    @property
    def all_parts(self) -> list[str]:
        return [*self.parts, *(part for each in self.left for part in each.parts)]

    @staticmethod
    def from_json(saved: dict[str, Any]) -> "Snapshot":
        return replace(Snapshot(**saved), left=[Left(*each) for each in saved["left"]])


@dataclass(frozen=True)
class Taken:
    """An input of a run."""

    name: str | None  # given by the caller; without one, an input is known by its events
    digest: int
    witnesses: list[int]
    now: int | None  # the --now that it came with
    is_complete: bool
    end: int | None  # its latest time that is not stray

    def is_same(self, other: "Taken") -> bool:
        if self.name is not None or other.name is not None:
            return self.name == other.name
        if self.witnesses or other.witnesses:
            return self.digest == other.digest
        return (self.now, self.is_complete) == (other.now, other.is_complete)  # both are empty

    def __str__(self) -> str:
        time = self.now if self.end is None else self.end
        if self.name is not None:
            return f'"{self.name}"'
        return "with no time" if time is None else f"up to {shown_time(time)}"


@dataclass(frozen=True)
class Ledger:
    command: str  # score or learn
    current: Snapshot = Snapshot()
    previous: Snapshot = Snapshot()  # from which the last run started
    taken: list[Taken] = field(default_factory=list)  # oldest first
    forgotten_until: int | None = None  # the latest end of an input that is no longer in `taken`
    # For `learn --redo`: the model from which the last run started, and the versions that run replaced.
    earlier_model: str | None = None
    replaced: list[str] = field(default_factory=list)

    @staticmethod
    def read(folder: StateFolder, command: str) -> "Ledger":
        saved = folder.manifest()
        if saved is None:
            return Ledger(command)
        try:
            saved |= {name: Snapshot.from_json(saved[name]) for name in ("current", "previous")}
            ledger = replace(Ledger(**saved), taken=[Taken(**each) for each in saved["taken"]])
        except (KeyError, TypeError) as error:
            raise folder.damaged("its manifest has been changed") from error
        if ledger.command != command:
            raise InputError(
                f"The state {folder.name} belongs to `{ledger.command}`. Give `{command}` a folder of its "
                "own, since each takes every input once."
            )
        return ledger

    def to_json(self) -> dict[str, Any]:
        snapshots = {"current": vars(self.current), "previous": vars(self.previous)}
        return vars(self) | snapshots | {"taken": [vars(each) for each in self.taken]}

    @property
    def witnesses(self) -> list[int]:
        return [witness for each in self.taken for witness in each.witnesses]

    @property
    def files(self) -> list[str]:
        """All that it points to in its folder."""
        return [*self.current.all_parts, *self.previous.all_parts, *filter(None, [self.earlier_model])]

    def without_last_input(self, arrivals: Arrivals) -> "Ledger":
        """For `--redo`: a ledger that knows only the earlier inputs. Refuses to drop a good one."""
        if not self.taken:
            raise InputError(
                "--redo replaces the last run of a state, and this one has had none. Leave it off."
            )
        last, reached = self.taken[-1], self.previous.now
        brought_news = last.end is not None and (reached is None or last.end > reached)
        if brought_news and last.end and arrivals.timeline and arrivals.timeline.span().start > last.end:
            raise InputError(
                f"--redo would drop the state's last input ({last}), but this one begins after it and so "
                "does not repair it. A run that only repeated that input added nothing. Leave --redo off."
            )
        return replace(self, taken=self.taken[:-1])

    def is_rerun(self, new: Taken) -> bool:
        """Whether this is the last run's input. Refuses one that an earlier run took."""
        if self.taken and self.taken[-1].is_same(new):
            if self.taken[-1].digest != new.digest:
                raise InputError(
                    f"The state has already taken an input named {new}, with other events. "
                    "Give each input a name of its own."
                )
            return True
        is_blank = new.name is None and new.now is None and not new.witnesses  # all of these are alike
        if not is_blank and any(earlier.is_same(new) for earlier in self.taken):
            raise InputError(
                f"The state took this input ({new}) before its last run, and can repeat only that one. "
                "To go over older inputs, leave out --state, or give them in order to a new state."
            )
        return False

    def check_new(self, new: Taken, arrivals: Arrivals) -> None:
        """Refuse an input that holds much of an earlier one. A caller who names inputs vouches for them."""
        if new.name is not None:
            return
        for earlier in self.taken:
            repeated = len(arrivals.repeated.intersection(earlier.witnesses))
            if repeated and repeated >= min(OVERLAP_WITNESSES, len(earlier.witnesses)):
                raise InputError(
                    f"The input holds events that the state has already taken, with the input {earlier}. "
                    "They would count twice. Give only the new files, or choose the new rows with --where, "
                    "such as \"day = '2024-03-01'\". If it is a repair of the last input, add --redo."
                )
        if new.end is not None and self.forgotten_until is not None and new.end <= self.forgotten_until:
            raise InputError(
                f"The input ({new}) is older than the last {REMEMBERED_INPUTS} that the state took, so it "
                "may have been taken before. Leave out --state, or give it to a new state."
            )

    def after(self, new: Taken, snapshot: Snapshot, replaces_last: bool) -> "Ledger":
        """The ledger once a run has made this snapshot."""
        if replaces_last:
            replaced = [*self.replaced, self.current.version]
            return replace(self, current=snapshot, taken=[*self.taken[:-1], new], replaced=replaced)
        taken, forgotten_until = [*self.taken, new], self.forgotten_until
        if len(taken) > REMEMBERED_INPUTS:
            ends = (taken.pop(0).end, forgotten_until)
            forgotten_until = max((end for end in ends if end is not None), default=None)
        return Ledger(self.command, snapshot, self.current, taken, forgotten_until)
