"""Random GatherElements nodes of expanded operands, as `torch.gather` is exported."""

import numpy as np


def expanded_gather(g, kinds):
    """Each axis but the gathered one is of one of `kinds`: what varies along it."""
    rank = int(g.rng.integers(2, 5))
    axis = int(g.rng.integers(rank))
    result = [g.one_of([1, 2, 3, 9, 17]) for _ in range(rank)]
    varies = [g.one_of(kinds) for _ in range(rank)]
    whole = [*result[:axis], int(g.rng.integers(1, 12)), *result[axis + 1 :]]
    data, indices = list(whole), list(result)
    for i, kind in enumerate(varies):
        if i != axis and kind in ("indices", "neither"):
            data[i] = 1
        if i != axis and kind in ("data", "neither"):
            indices[i] = 1
        if i != axis and kind == "more data":
            whole[i] = data[i] = result[i] + 1
            indices[i] = 1
    order = [int(i) for i in g.rng.permutation(rank)]
    source = g.Transpose(g.input(*[data[order.index(i)] for i in range(rank)]), perm=order)
    chosen = g.rng.integers(-whole[axis], whole[axis], indices)
    chosen = g.input(data=chosen.astype(g.one_of([np.int32, np.int64])))
    return g.GatherElements(
        g.Expand(source, np.array(whole)),
        g.Expand(chosen, np.array(result)),
        axis=axis - g.one_of([0, rank]),
    )
