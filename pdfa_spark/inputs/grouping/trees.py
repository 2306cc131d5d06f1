"""Put the spans of each trace in the order of their tree: depth first, and siblings in order of start.

Siblings that overlap ran in parallel, so they form one wave and come in order of name. Nothing recurses, and
each step takes time in proportion to the spans, or to their logarithm more.
"""

from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from pdfa_spark.core.compiled import Array, helper, kernel
from pdfa_spark.inputs.columns.spans import NO_IDS, hash_ids
from pdfa_spark.inputs.columns.values import encode
from pdfa_spark.inputs.grouping.ordering import merge_sort
from pdfa_spark.inputs.tuning import TUNING
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.spans import (
    CLIENT,
    ORPHAN,
    READ_FLAGS,
    REMOTE,
    STRAY,
    UNKNOWN_DURATION,
    UNORDERED,
    span_services,
)

_NONE, _REPEAT = -1, -2  # in place of a parent
# The rows of the room in which one trace is worked on. Each has an entry for each of its spans.
_ROWS = 11
_PARENT, _MARK, _SKEW, _REACH, _LATEST, _OWN, _KEY, _NAME, _FIRST_CHILD, _SIBLINGS, _SPARE = range(_ROWS)
_USUAL_SKEW, _WRAPPING_SHARE = TUNING.usual_skew, TUNING.wrapping_share


def as_trees(batch: Batch) -> Batch:
    """Build the trees of a batch whose spans are in order of start. Repeats of a span are dropped.

    The starts become the batch's `instants`. Its `times` are the latest start so far, so they never fall.
    The arrays of `batch.spans` are rearranged in place, which spares a copy of most of the batch.
    """
    spans, count = batch.spans, len(batch.codes)
    assert spans and spans.ids is not None and spans.parent_ids is not None and batch.times is not None
    longest = int(batch.lengths.max(initial=0))
    services = np.array(encode(span_services(batch.names)).codes, np.int64)
    ranks = np.array(pc.rank(batch.names, tiebreaker="first"), np.int64)
    flags = spans.flags & np.uint8(READ_FLAGS)
    order, own_times, clock = (np.empty(count, np.int64) for _ in range(3))
    ups, offsets = np.empty(count, np.int32), np.zeros(len(batch) + 1, np.int64)
    _build(
        (batch.offsets, batch.codes, batch.times, spans.durations, spans.ids, spans.parent_ids, flags),
        (services, ranks, hash_ids(NO_IDS)),
        np.empty((_ROWS, longest + 3), np.int64),
        np.empty(4 << longest.bit_length(), np.int32),
        (offsets, order, ups, own_times, clock),
    )
    kept = offsets[-1]
    trees = replace(batch, spans=None).reordered(order[:kept], offsets)
    built = spans._replace(flags=flags, ups=ups, own_times=own_times).picked(lambda column: column[:kept])
    return replace(trees, spans=built, times=clock[:kept], instants=trees.times)


@kernel
def _build(
    given: tuple[Array, ...], by_name: tuple[Array, ...], room: Array, table: Array, out: tuple[Array, ...]
) -> None:
    offsets, all_codes, all_starts, all_durations, ids, parent_ids, all_flags = given
    services, ranks, no_ids = by_name
    new_offsets, order, ups, own_times, clock = out
    for trace in range(len(offsets) - 1):
        first, stop, written = offsets[trace], offsets[trace + 1], new_offsets[trace]
        codes, starts, flags = all_codes[first:stop], all_starts[first:stop], all_flags[first:stop]
        durations, links = all_durations[first:stop], parent_ids[first:stop]
        _find_parents(ids[first:stop], links, codes, durations, no_ids, table, room, flags)
        _cut_cycles(room, flags)
        _mark_holes(links, durations, room, flags)
        _mark_remote(codes, starts, durations, services, ranks, room, flags)
        _find_waves(starts, durations, room, flags)
        _list_siblings(len(codes), room)
        size = _walk(room, order[written:], ups[written:])
        for at in range(written, written + size):
            span = order[at]
            order[at], own_times[at] = first + span, max(0, room[_OWN, span])
            clock[at] = starts[span] if at == written else max(starts[span], clock[at - 1])
        _rearrange(all_flags, order, written, size, room[_SPARE])
        for column in all_durations, ids.view(np.int64), parent_ids.view(np.int64):
            _rearrange(column, order, written, size, room[_SPARE])
        new_offsets[trace + 1] = written + size


@helper
def _rearrange(values: Array, order: Array, written: int, size: int, spare: Array) -> None:
    """Put one trace's `values` in `order`. They may move left over repeats, but never onto a later trace."""
    for at in range(size):
        spare[at] = values[np.uint64(order[written + at])]
    for at in range(size):
        values[np.uint64(written + at)] = spare[at]


@helper
def _slot_of(wanted: np.uint64, ids: Array, table: Array, size: int) -> int:
    slot = np.int64(wanted >> np.uint64(1)) & (size - 1)
    while table[slot] != _NONE and ids[table[slot]] != wanted:
        slot = (slot + 1) & (size - 1)
    return slot  # type: ignore[return-value]


@helper
def _find_parents(
    ids: Array,
    links: Array,
    codes: Array,
    durations: Array,
    no_ids: Array,
    table: Array,
    room: Array,
    flags: Array,
) -> None:
    """Look up each span's parent. Two kinds of span with one id are a call's two ends, as in Zipkin."""
    parents, outers, size = room[_PARENT], room[_MARK], 4
    while size < 2 * len(ids):
        size *= 2
    for slot in range(size):
        table[slot] = _NONE
    for span in range(len(ids)):
        parents[span] = outers[span] = _NONE
        if ids[span] == no_ids[0]:
            continue
        slot = _slot_of(ids[span], ids, table, size)
        inner = np.int64(table[slot])
        if inner == _NONE:
            table[slot] = span
        elif codes[span] == codes[inner] or outers[inner] != _NONE:
            parents[span] = _REPEAT
        elif durations[span] > durations[inner]:
            outers[inner] = span
        else:
            table[slot], outers[span] = span, inner
    for span in range(len(ids)):
        if parents[span] == _REPEAT or links[span] == ids[span]:
            continue
        parents[span] = (
            outers[span] if outers[span] != _NONE else table[_slot_of(links[span], ids, table, size)]
        )
        if parents[span] == _NONE:
            flags[span] |= ORPHAN
            for no_id in no_ids:
                if links[span] == no_id:
                    flags[span] ^= ORPHAN


@helper
def _cut_cycles(room: Array, flags: Array) -> None:
    """Climb from each span to one that was reached before. If this same climb reached it, cut there."""
    parents, climbs = room[_PARENT], room[_MARK]
    for span in range(len(flags)):
        climbs[span] = _NONE
    for span in range(len(flags)):
        at = span
        while at >= 0 and climbs[at] == _NONE:
            climbs[at], at = span, parents[at]
        if at >= 0 and climbs[at] == span:
            parents[at] = _NONE
            flags[at] |= ORPHAN | STRAY


@helper
def _mark_holes(links: Array, durations: Array, room: Array, flags: Array) -> None:
    """Orphans of one and the same parent, with no root beside them, have whole trees below them."""
    has_root, first_orphan = False, _NONE
    for span in range(len(flags)):
        if flags[span] & ORPHAN and first_orphan == _NONE:
            first_orphan = span
        has_root |= room[_PARENT, span] == _NONE and not flags[span] & ORPHAN
    for span in range(len(flags)):
        is_stray = flags[span] & ORPHAN and (has_root or links[span] != links[first_orphan])
        if is_stray or durations[span] == UNKNOWN_DURATION:
            flags[span] |= STRAY


@helper
def _mark_remote(
    codes: Array, starts: Array, durations: Array, services: Array, ranks: Array, room: Array, flags: Array
) -> None:
    """Mark the children on another clock, and name each span by its event and that of an only child."""
    parents, children, skews = room[_PARENT], room[_MARK], room[_SKEW]
    for span in range(len(codes)):
        children[span], skews[span], room[_NAME, span] = 0, 0, ranks[codes[span]] << 32
    for span in range(len(codes)):
        parent = parents[span]
        if parent < 0:
            continue
        children[parent] += 1
        of_child = ranks[codes[span]] if children[parent] == 1 else 0
        room[_NAME, parent] = ranks[codes[parent]] << 32 | of_child
        if services[codes[span]] != services[codes[parent]]:
            flags[span] |= REMOTE
            early = starts[parent] - starts[span]
            skews[parent] = max(skews[parent], early, durations[span] - durations[parent] - early)


@helper
def _find_waves(starts: Array, durations: Array, room: Array, flags: Array) -> None:
    """Take each span's time from its parent's own, and put it in a wave with the siblings that it overlaps.

    A child on the same clock counts only while its parent runs. Across clocks an overlap may be skew, so two
    calls count as parallel only if they overlap for longer than their starts lie apart.
    """
    parents, reach, latest, own, children = (
        room[_PARENT],
        room[_REACH],
        room[_LATEST],
        room[_OWN],
        room[_MARK],
    )
    for span in range(len(flags)):
        latest[span], own[span], room[_KEY, span] = _NONE, durations[span], 1 if flags[span] & ORPHAN else 0
    for span in range(len(flags)):
        parent, start, end = parents[span], starts[span], starts[span] + durations[span]
        if parent < 0:
            continue
        before, latest[parent] = latest[parent], span
        is_parallel = before != _NONE and (start < reach[parent] or start == starts[before])
        if before != _NONE and (flags[span] | flags[before]) & REMOTE:
            overlap, apart = min(reach[parent], end) - start, start - starts[before]
            is_skewed = room[_SKEW, parent] > _USUAL_SKEW
            is_parallel = not is_skewed and overlap > max(_USUAL_SKEW, apart)
            if is_skewed or (overlap > _USUAL_SKEW) == (apart > _USUAL_SKEW):
                flags[span] |= UNORDERED
        elif is_parallel and children[span] and not children[before] and not flags[before] & CLIENT:
            before_end = starts[before] + durations[before]
            if abs(end - before_end) < _WRAPPING_SHARE * (before_end - start):  # it only waited for this one
                own[before] -= min(end, before_end) - start
        room[_KEY, span] = room[_KEY, before] if is_parallel else span
        uncovered = max(start, reach[parent]) if is_parallel else start
        reach[parent] = max(reach[parent], end) if is_parallel else end
        if not flags[span] & REMOTE:
            uncovered, end = max(uncovered, starts[parent]), min(end, starts[parent] + durations[parent])
        own[parent] -= durations[parent] if durations[span] == UNKNOWN_DURATION else max(0, end - uncovered)


@helper
def _list_siblings(count: int, room: Array) -> None:
    """Sort the spans into families. Family 0 has those with no parent, and family i + 1 the children of i."""
    parents, firsts, siblings = room[_PARENT], room[_FIRST_CHILD], room[_SIBLINGS]
    for family in range(count + 3):
        firsts[family] = 0
    for span in range(count):
        if parents[span] != _REPEAT:
            firsts[parents[span] + 3] += 1
    for family in range(2, count + 3):
        firsts[family] += firsts[family - 1]
    for span in range(count):
        if parents[span] != _REPEAT:
            siblings[firsts[parents[span] + 2]] = span
            firsts[parents[span] + 2] += 1
    for family in range(count + 1):
        if firsts[family + 1] - firsts[family] > 1:
            merge_sort(siblings, firsts[family], firsts[family + 1], room[_KEY], room[_NAME], room[_SPARE])


@helper
def _walk(room: Array, order: Array, ups: Array) -> int:
    """Write the spans depth first, with the distance to each one's parent. Returns how many there are."""
    parents, firsts, stack, places = room[_PARENT], room[_FIRST_CHILD], room[_SPARE], room[_MARK]
    span, height, size = _NONE, 0, 0
    while True:
        for at in range(firsts[span + 2] - 1, firsts[span + 1] - 1, -1):
            stack[height], height = room[_SIBLINGS, at], height + 1
        if height == 0:
            return size
        span, height = stack[height - 1], height - 1
        order[size], places[span] = span, size
        ups[size] = 0 if parents[span] == _NONE else size - places[parents[span]]
        size += 1
