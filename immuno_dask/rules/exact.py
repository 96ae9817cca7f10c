"""The best rule of all, by branch and bound over sets of clauses."""

import math
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from immuno_dask.errors import InputError
from immuno_dask.rules.clauses import WORDS_PER_CLAUSE
from immuno_dask.rules.objective import score
from immuno_dask.rules.pool import list_clauses, measure, pays
from immuno_dask.rules.search import Draft, Search
from immuno_dask.runtime.tasks import current_client, map_tasks, share, thread_count

MAX_WORK = 2e12  # in words counted: about an hour on one core
WORK_PER_NODE = 50_000
WORK_PER_OPTION = 8 * WORDS_PER_CLAUSE
POOL_WORTH_SPREADING = 500
PROBES = 100


class Best(NamedTuple):
    score: float
    draft: Draft
    rank: int = 0  # of its branch of the root, which settles ties


@dataclass(frozen=True)
class Node:
    """A rule, and the clauses that may join it, in order of the false alarms they would add.

    Branch i adds clause i, and after it only earlier ones. So none of its rules has fewer false
    alarms than clause i brings, and no later clause catches more than the best before i.
    """

    draft: Draft
    clauses: np.ndarray
    lengths: np.ndarray
    scores: np.ndarray  # of the rule with each clause
    bounds: np.ndarray  # on the rules with each clause and more

    def open_branches(self, floor: float) -> np.ndarray:
        places = np.flatnonzero(self.bounds > floor)
        return places[np.argsort(-self.bounds[places], kind="stable")]

    def joined(self, place: int) -> Draft:
        return (*self.draft, tuple(self.clauses[place, : self.lengths[place]].tolist()))

    def child(self, search: Search, place: int) -> "Node":
        return _expand(search, self.joined(place), self.clauses[:place], self.lengths[:place])

    def improve(self, best: Best) -> Best:
        if self.scores.max(initial=-np.inf) <= best.score:
            return best
        return Best(float(self.scores.max()), self.joined(int(self.scores.argmax())))


def prove(search: Search) -> tuple[Draft, float]:
    """The best rule that time allows, and a score that no rule exceeds."""
    if search.limits.clauses == 1:
        search.refuse_if_endless()
        draft = search.refine(work=math.inf)
        return draft, search.ceiling if search.out_of_time else search.score(draft)
    draft = search.refine()
    best = Best(search.score(draft), draft)
    if best.score >= search.ceiling:
        return draft, best.score
    try:
        pool = list_clauses(search, best.score)
        root = _expand(search, (), *pool) if pool else None
    except TimeoutError:
        return draft, search.ceiling
    if search.deadline == math.inf and (not root or _is_endless(search, root, best.score)):
        raise InputError(
            "Proving a rule the best could take hours on this table. Set time_limit, to get the "
            "best so far with a bound on its gap. Or lower max_clauses, max_clause_length or "
            "quantiles, raise the penalty, or use algorithm='mtdl' or search='refine'."
        )
    if not root:
        return draft, search.ceiling
    spread = current_client() and len(root.clauses) > POOL_WORTH_SPREADING
    count = search.partitions or (thread_count() if spread else 1)
    parts, best = [(part, count) for part in range(count)], root.improve(best)
    if count > 1:
        results = map_tasks(search_rules, parts, share((search, root)), best)
    else:
        results = [search_rules(parts[0], (search, root), best)]
    best = max((found for found, _ in results), key=lambda found: (found.score, -found.rank))
    return best.draft, max(bound for _, bound in results)


def search_rules(
    partition: tuple[int, int], tree: tuple[Search, Node], best: Best
) -> tuple[Best, float]:
    """Search every nth branch of the root. Returns the best found, and a bound on the branches."""
    search, root = tree

    def descend(node: Node, rank: int) -> None:
        nonlocal best
        if (improved := node.improve(best)) is not best:
            best = improved._replace(rank=rank)
        for place in node.open_branches(best.score):
            if node.bounds[place] <= best.score:
                break
            descend(node.child(search, place), rank)

    branches = root.open_branches(best.score)
    for rank in range(partition[0], len(branches), partition[1]):
        bound = float(root.bounds[branches[rank]])
        if bound <= best.score:
            break
        with suppress(TimeoutError):
            descend(root.child(search, branches[rank]), rank)
            continue
        return best, max(bound, best.score)
    return best, best.score


def _expand(search: Search, draft: Draft, clauses: np.ndarray, lengths: np.ndarray) -> Node:
    aim, limits, covered = search.aim, search.limits, search.bitsets.cover(draft)
    used = sum(map(len, draft))
    caught, alarms, _ = measure(search, clauses, search.bitsets.rows & ~covered)
    kept = np.flatnonzero(pays(aim, caught, lengths) & (used + lengths <= limits.literals))
    kept = kept[np.argsort(alarms[kept], kind="stable")]
    most_caught = np.append(0, np.maximum.accumulate(caught[kept]))[:-1]
    caught_before, alarms_before = search.bitsets.count(covered)
    caught, alarms = caught_before + caught[kept], alarms_before + alarms[kept]
    sizes, bounds = used + lengths[kept], np.full(len(kept), -np.inf)
    for more in range(1, min(limits.clauses - len(draft), limits.literals - used)):
        search.check_clock()
        hope = score(aim, np.minimum(caught + more * most_caught, aim.events), alarms, sizes + more)
        np.maximum(bounds, hope, out=bounds, where=sizes + more <= limits.literals)
    return Node(draft, clauses[kept], lengths[kept], score(aim, caught, alarms, sizes), bounds)


def _is_endless(search: Search, root: Node, floor: float) -> bool:
    """Estimate the tree's size from random paths through it, as Knuth (1975) does."""
    random, work = np.random.default_rng(0), 0.0
    for _ in range(PROBES):
        node, peers = root, 1.0
        while len(branches := np.flatnonzero(node.bounds > floor)):
            place, peers = int(random.choice(branches)), peers * len(branches)
            work += peers * (WORK_PER_NODE + place * (WORK_PER_OPTION + len(search.bitsets.rows)))
            if work / PROBES > MAX_WORK:
                return True
            node = node.child(search, place)
    return False
