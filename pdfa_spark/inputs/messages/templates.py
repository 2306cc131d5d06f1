"""Templates are mined from masked messages, and each message is matched to one.

A place in a message becomes a wildcard because of the words that it holds where the rest is the same, and
never because the rest is long. Mining takes time in proportion to the words of the sample.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence

import numpy as np
import pyarrow as pa

from pdfa_spark.core.arrow import TEXT
from pdfa_spark.core.hashing import hash_texts
from pdfa_spark.inputs.messages.masks import WILDCARD
from pdfa_spark.inputs.tuning import TUNING
from pdfa_spark.model.reading import Masking

# The word before a place tells how many values make it a variable: few after `user`, more after `status`.
_VALUES_NEEDED_AFTER = {
    word: count
    for count, words in (
        (TUNING.values_after_name, "user username account host rhost hostname name file table"),
        (TUNING.values_after_preposition, "for from by at of"),
        (TUNING.values_after_outcome, "to state status result outcome reason event action"),
    )
    for word in words.split()
}

Words = tuple[str, ...]
IsOutcome = Callable[[str], object]


def sampled(*messages: pa.Array) -> pa.Array:
    """Sample the distinct messages with the lowest hashes. The result depends on content alone."""
    distinct = pa.concat_arrays(messages).unique()
    return distinct.take(np.argsort(hash_texts(distinct))[: TUNING.sample_messages])


def mine(sample: pa.Array, masking: Masking) -> list[str]:
    """Mine the templates of a sample of masked messages, and sort them."""
    word = re.compile(masking.word)
    by_length = defaultdict[int, dict[Words, str]](dict)
    for message in sorted(filter(None, sample.to_pylist())):
        words = tuple(word.findall(message))
        by_length[len(words)].setdefault(words, message)
    vocabulary = {each for messages in by_length.values() for words in messages for each in words}
    outcomes = set(filter(_outcome_test(masking), vocabulary))
    templates = []
    for examples in by_length.values():
        examples = _merged(examples, _places_that_vary_together(examples, outcomes))
        for _ in range(TUNING.mining_rounds):
            if not (places := _places_that_vary_alone(examples, outcomes)):
                break
            examples = _merged(examples, places)
        templates += [_spaced_like(example, words, word) for words, example in examples.items()]
    return sorted(templates)


def _outcome_test(masking: Masking) -> IsOutcome:
    return re.compile(masking.outcome).fullmatch if masking.outcome else lambda word: False


def _places_that_vary_alone(messages: Iterable[Words], outcomes: set[str]) -> dict[Words, set[int]]:
    """Find the variable places of each message, among the messages that differ from it in one word."""
    neighbours = defaultdict[tuple[int, int], list[Words]](list)
    for words in messages:
        # A sum of hashes less one of them stands for all the other words, at no cost for their number.
        hashes = [hash(f"{place} {word}") for place, word in enumerate(words)]
        total = sum(hashes)
        for place, own in enumerate(hashes):
            neighbours[place, total - own].append(words)
    found = defaultdict[Words, set[int]](set)
    for (place, _), group in neighbours.items():
        if len(group) > 1 and _count_literals(group[0], {place}) and _is_variable(group, place, outcomes):
            for words in group:
                if words[place] != WILDCARD and words[place] not in outcomes:
                    found[words].add(place)
    return found


def _places_that_vary_together(messages: Iterable[Words], outcomes: set[str]) -> dict[Words, set[int]]:
    """Find the variable places of each message, among the messages that differ from it in rare words."""
    counts = Counter(pair for words in messages for pair in enumerate(words))
    alike = defaultdict[tuple[str | None, ...], list[Words]](list)
    for words in messages:
        frame = tuple(
            word if counts[place, word] >= TUNING.many_values or word in outcomes else None
            for place, word in enumerate(words)
        )
        alike[frame].append(words)
    found: dict[Words, set[int]] = {}
    for frame, group in alike.items():
        if len(group) >= TUNING.many_values:
            rare = {place for place, word in enumerate(frame) if word is None}
            places = {place for place in rare if _is_variable(group, place, outcomes)}
            if _count_literals(group[0], rare) >= len(rare):
                found |= dict.fromkeys(group, places)
    return found


def _count_literals(words: Words, without: set[int]) -> int:
    """Count the words with a letter, outside the places `without`. A template needs some."""
    return sum(any(map(str.isalpha, word)) for place, word in enumerate(words) if place not in without)


def _is_variable(group: Sequence[Words], place: int, outcomes: set[str]) -> bool:
    """Whether the words that the messages of `group` have at `place` are many, or look like ids."""
    seen = {words[place] for words in group}
    values = seen - outcomes
    if len(values) < 2 or (WILDCARD not in seen and len(values) <= len(seen) / 2):
        return False
    if WILDCARD in values:
        return True
    before = next((word for word in reversed(group[0][:place]) if word not in "=:\"'[("), "")
    return len(values) >= _VALUES_NEEDED_AFTER.get(before.lower(), TUNING.many_values)


def _merged(examples: dict[Words, str], places: dict[Words, set[int]]) -> dict[Words, str]:
    """Put wildcards in `places`, and merge the messages that become equal. Each keeps its first example."""
    merged: dict[Words, str] = {}
    for words, example in examples.items():
        if free := places.get(words):
            words = tuple(WILDCARD if place in free else word for place, word in enumerate(words))
        merged.setdefault(words, example)
    return merged


def _spaced_like(example: str, words: Words, word: re.Pattern[str]) -> str:
    remaining = iter(words)
    return word.sub(lambda _: next(remaining), example)


class Matcher:
    """Gives a message the template that fits it with the fewest wildcards, or leaves it as it is."""

    def __init__(self, templates: Sequence[str], masking: Masking) -> None:
        self._templates, self._masking = set(templates), masking
        self._word = re.compile(masking.word)
        # A prefix tree for each number of words. Its root is minus that number, and other nodes count up.
        self._children: dict[tuple[int, str], int] = {}
        self._leaves: dict[int, tuple[int, str]] = {}  # the wildcards of a template, and its text
        for template in templates:
            words = self._word.findall(template)
            node = -len(words)
            for word in words:
                node = self._children.setdefault((node, word), len(self._children) + 1)
            self._leaves[node] = words.count(WILDCARD), template

    def __call__(self, messages: pa.Array) -> pa.Array:
        is_outcome = _outcome_test(self._masking)
        return pa.array([self._match(message, is_outcome) for message in messages.to_pylist()], TEXT)

    def _match(self, message: str, is_outcome: IsOutcome) -> str:
        """Find the template of `message`. On a tie in wildcards, the one with earlier literal words wins."""
        if not message or message in self._templates:
            return message
        words = self._word.findall(message)
        nodes = [-len(words)]
        for word in words:
            labels = (word,) if word == WILDCARD or is_outcome(word) else (word, WILDCARD)
            children = (self._children.get((node, label)) for node in nodes for label in labels)
            if not (nodes := list(filter(None, children))):
                return message
        return min((self._leaves[node] for node in nodes), key=lambda leaf: leaf[0])[1]
