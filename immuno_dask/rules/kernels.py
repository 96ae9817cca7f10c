"""The compiled clause search. It compiles on import, so that no time limit pays for that."""

from typing import Any

import numba
import numpy as np
from numba import boolean, float64, int64, uint64
from numba.extending import intrinsic

from immuno_dask.accelerate import inline, kernel
from immuno_dask.rules.objective import Objective, earns_its_place, score

TABLE = uint64[:, ::1], int64[:, ::1], int64
_AIM = numba.types.NamedUniTuple(float64, len(Objective._fields), Objective)

# A node of the search, or an option for its next literal, with the counts of the clause so far
NODE = np.dtype([(name, np.int64) for name in ("literal", "caught", "alarms", "options", "tried")])
PROMISE = 0.75  # how much of a false alarm counts while later literals may still remove it
_NODE = numba.from_dtype(NODE)


@intrinsic
def _popcount(context: Any, word: Any) -> Any:
    return int64(uint64), lambda context, builder, signature, words: builder.ctpop(words[0])


@inline
def count_both(one: Any, other: Any, strata: Any, first: int, end: int) -> int:
    """The weight, within some strata, of the rows that are in both bitsets."""
    total = 0
    for stratum in range(first, end):
        rows = 0
        for word in range(uint64(strata[stratum, 0]), uint64(strata[stratum, 1])):
            rows += _popcount(one[word] & other[word])  # type: ignore[call-arg]
        total += rows * strata[stratum, 2]
    return total


@inline
def _take_next(options: Any, count: int, aim: Objective, narrow: bool, node: Any) -> None:
    """Move the option to try next into `node`, and close the gap.

    A narrow search wants the most promising. A full one prunes best with the rarest first.
    """
    chosen, highest = 0, -np.inf
    for place in range(count):
        option = options[place]
        rank = -1.0 * option.caught
        if narrow:
            rank = np.sqrt(aim.reward * option.caught) - PROMISE * np.sqrt(aim.cost * option.alarms)
        if rank > highest:
            chosen, highest = place, rank
    node.literal, node.caught = options[chosen].literal, options[chosen].caught
    node.alarms, node.options, node.tried = options[chosen].alarms, 0, 0
    for place in range(chosen, count - 1):
        options[place] = options[place + 1]


@kernel(signature=(
    *TABLE, _AIM, float64, float64, int64, _NODE[::1], _NODE[:, ::1], uint64[:, ::1],
    int64, int64, int64, float64, int64[::1], boolean[::1],
))  # fmt: skip
def descend(
    bits: Any, strata: Any, n_event_strata: int,
    aim: Objective, caught_before: float, alarms_before: float, literals_before: int,
    path: Any, options: Any, covers: Any,
    breadth: int, part: int, n_parts: int, best: float, winner: Any, stop: Any,
) -> tuple[float, int]:  # fmt: skip
    """Search depth first for the clause that lifts a rule's score furthest above `best`.

    `path[d]` is the clause's first d literals, `covers[d]` their rows, and `options[d + 1]` the
    literals that may follow, chosen from what is left of `options[d]`. The caller fills index 0.
    A `breadth` above 0 follows only that many first literals, and half as many at each next step.
    Writes the clause to `winner`, and returns its score and the rank of its first literal.
    """
    depth, left, rank = 0, options.shape[1], 0
    while depth >= 0 and not stop[0]:
        node, cover, size = path[depth], covers[depth], literals_before + depth + 1
        parent = path[depth - 1] if depth else node
        is_last = depth + 1 == len(winner)
        for place in range(left):
            option = options[depth, place]
            # Two literals catch no more than either. If no third follows, they spare no more false
            # alarms than both.
            fewest = alarms_before + is_last * max(0, node.alarms + option.alarms - parent.alarms)
            if score(aim, caught_before + min(node.caught, option.caught), fewest, size) <= best:
                continue
            caught = count_both(bits[option.literal], cover, strata, 0, n_event_strata)
            if score(aim, caught_before + caught, fewest, size) <= best:
                continue
            alarms = count_both(bits[option.literal], cover, strata, n_event_strata, len(strata))
            value = score(aim, caught_before + caught, alarms_before + alarms, size)
            if value > best:
                best, rank = value, path[0].tried
                for step in range(len(winner)):
                    winner[step] = path[step + 1].literal if step < depth else -1
                winner[depth] = option.literal
            if not is_last and earns_its_place(aim, node.alarms - alarms):
                kept = options[depth + 1, node.options]
                kept.literal, kept.caught, kept.alarms = option.literal, caught, alarms
                node.options += 1

        while depth >= 0:  # move on to the next node that could beat the best
            node = path[depth]
            if node.options < 2 or (breadth and node.tried >= max(1, breadth >> depth)):
                depth -= 1
                continue
            child = path[depth + 1]
            _take_next(options[depth + 1], node.options, aim, breadth > 0, child)
            node.options -= 1
            node.tried += 1
            size = literals_before + depth + 2
            is_mine = depth > 0 or node.tried % n_parts == part
            if is_mine and score(aim, caught_before + child.caught, alarms_before, size) > best:
                for word in range(covers.shape[1]):
                    covers[depth + 1, word] = covers[depth, word] & bits[child.literal, word]
                depth, left = depth + 1, node.options
                break
    return best, rank
