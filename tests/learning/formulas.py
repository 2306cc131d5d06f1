"""The learner's formulas as docs/method/learner.md states them, in plain Python on dictionaries."""

import math
from collections import Counter, defaultdict

from pdfa_spark.model.automaton import START
from pdfa_spark.traces.alphabet import END


def dirichlet_multinomial(counts, base):
    """ln of the chance of drawing the counted symbols, one after another, from Pólya's urn."""
    urn, total = dict(base), 0.0
    for symbol in Counter(counts).elements():
        total += math.log(urn[symbol] / sum(urn.values()))
        urn[symbol] += 1
    return total


def expected_symbols(traces, size):
    """g[s][a], in proportion to √bigram[s][a] + unigram[a] / 2."""
    bigram = Counter(pair for trace in traces for pair in zip((START, *trace), (*trace, END), strict=True))
    seen = [0.5 + sum(bigram[s, a] for s in range(size)) for a in range(size)]
    rows = [[math.sqrt(bigram[s, a]) + seen[a] / sum(seen) / 2 for a in range(size)] for s in range(size)]
    return [[value / sum(row) for value in row] for row in rows]


def walk(traces, arcs):
    """The next symbols at each place (state, path). The path is empty until a trace leaves the arcs."""
    counts = defaultdict(Counter)
    for trace in traces:
        place = (START, ())
        for symbol in (*trace, END):
            counts[place][symbol] += 1
            place = after(place, symbol, arcs)
    return dict(counts)


def after(place, symbol, arcs):
    state, path = place
    return (arcs[state, symbol], ()) if not path and (state, symbol) in arcs else (state, (*path, symbol))


class Formulas:
    """For traces of symbols, and a graph whose `arcs` map (safe state, symbol) to a safe state."""

    def __init__(self, traces, arcs, size):
        self.arcs, self.counts, self.g = arcs, walk(traces, arcs), expected_symbols(traces, size)
        self.states = [state for state, path in self.counts if not path]
        self.candidates = [place for place in self.counts if len(place[1]) == 1]

    def gain(self, x, place):
        new = {a: 4 * share for a, share in enumerate(self.g[x[1][-1]])}
        old = {a: weight + self.counts[place][a] for a, weight in new.items()}
        return dirichlet_multinomial(self.counts[x], old) - dirichlet_multinomial(self.counts[x], new)

    def chance(self, state, symbol):
        """P(state | symbol). The state None is a new one."""
        ways_in = {(START, None)} | {(target, a) for (_, a), target in self.arcs.items()}
        b = (1 if state is None else sum(target == state for target, _ in ways_in)) / (len(ways_in) + 1)
        targets = [target for (_, a), target in self.arcs.items() if a == symbol]
        return (targets.count(state) + b) / (len(targets) + 1)

    def scores(self, x, described):
        """ln P(r | s) + S(x, r) for each state r that shares a symbol with x, and the same for a new one."""
        s = x[1][-1]
        entered = {target for (_, a), target in self.arcs.items() if a == s}
        scores = {
            r: math.log(self.chance(r, s)) + self.support(x, r, described)
            for r in self.states
            if r in entered or any(a in self.counts[r, ()] or (r, a) in self.arcs for a in self.counts[x])
        }
        below = sum(self.marginal(y, described) for y in children(x, described))
        return scores | {None: math.log(self.chance(None, s)) + below}

    def marginal(self, x, described):
        scores = self.scores(x, described).values()
        return max(scores) + math.log(sum(math.exp(score - max(scores)) for score in scores))

    def support(self, x, r, described):
        total = self.gain(x, (r, ()))
        for y in children(x, described):
            target = self.arcs.get((r, y[1][-1]))
            total += self.marginal(y, described) if target is None else self.support(y, target, described)
        return total

    def difference(self, described, state):
        """The statistic of the distinctness test."""
        total = 0.0
        for j, x in enumerate(described):
            place = (state, ())
            for symbol in x[1][1:]:
                place = after(place, symbol, self.arcs)
            if place in self.counts:
                w = 0.5 / (1 + j)
                total += math.log(1 - w + w * math.exp(min(-self.gain(x, place), 500)))
        return total


def children(x, described):
    return [y for y in described if y[1][:-1] == x[1]]


def pitman_yor(counts, base, strength, discount):
    """The smoothed probability of each counted symbol of one row."""
    tables = [count**0.2 for count in counts]
    mass = strength + discount * sum(tables)
    return [
        (count - discount * table + mass * share) / (sum(counts) + strength)
        for count, table, share in zip(counts, tables, base, strict=True)
    ]


def left_out(counts, base, strength, discount):
    """The probability of each symbol, had one of its events not been seen."""
    return [
        pitman_yor([count - (at == a) for at, count in enumerate(counts)], base, strength, discount)[a]
        for a in range(len(counts))
    ]


def own_strengths(rows, bases, strengths):
    """Each row's α, under the prior over `strengths` that EM fits to the rows of about its size."""
    likelihoods = []
    for counts, base in zip(rows, bases, strict=True):
        urns = [{a: alpha * share for a, share in enumerate(base)} for alpha in strengths]
        logs = [dirichlet_multinomial(dict(enumerate(counts)), urn) for urn in urns]
        likelihoods.append([math.exp(value - max(logs)) for value in logs])

    def posterior(likelihood, prior):
        joint = [a * b for a, b in zip(likelihood, prior, strict=True)]
        return [value / sum(joint) for value in joint]

    sizes = [int(math.log(1 + sum(row), 4)) for row in rows]
    priors = {size: [1.0] * len(strengths) for size in sizes}
    for _ in range(20):
        posteriors = [posterior(one, priors[size]) for one, size in zip(likelihoods, sizes, strict=True)]
        pooled = [0.01 + sum(column) for column in zip(*posteriors, strict=True)]
        priors = {size: [2 * weight / sum(pooled) for weight in pooled] for size in sizes}
        for shares, size in zip(posteriors, sizes, strict=True):
            priors[size] = [a + b for a, b in zip(priors[size], shares, strict=True)]
    result = []
    for likelihood, row, size in zip(likelihoods, rows, sizes, strict=True):
        shares = zip(posterior(likelihood, priors[size]), strengths, strict=True)
        inverse = sum(share / (sum(row) + alpha) for share, alpha in shares)
        result.append(max(1 / inverse - sum(row), strengths[0]))
    return result
