"""Other rule learners, each given the quartile literals of the training fold.

A peer takes 0/1 columns, outcomes and the columns' names, and returns a function that predicts and
its number of literals. One with no class weights gets a fold resampled to equal classes.
"""

import contextlib
import io
import random
from functools import partial

import numpy as np
import pandas as pd


def binarise(train, test):
    both, n = pd.concat([train, test]), len(train)
    columns, seen = {}, set()
    for name, values in both.items():
        if pd.api.types.is_numeric_dtype(values):
            cuts = np.unique(train[name].quantile([0.25, 0.5, 0.75]))
            operators = {"<=": values.le, ">": values.gt}
        else:
            cuts = sorted(train[name].dropna().unique())
            operators = {"==": values.eq, "!=": values.ne}
        for cut in cuts:
            for symbol, compare in operators.items():
                holds = (compare(cut) & values.notna()).to_numpy(bool)
                if 0 < holds[:n].sum() < n and holds[:n].tobytes() not in seen:
                    seen.add(holds[:n].tobytes())
                    columns[name, symbol, cut] = holds
    matrix = np.column_stack(list(columns.values())).astype(int)
    return matrix[:n], matrix[n:], list(columns)


def oversample(X, y):
    counts = np.bincount(y)
    rare = y == counts.argmin()
    rows = np.r_[np.flatnonzero(~rare), np.resize(np.flatnonzero(rare), counts.max())]
    return X[rows], y[rows]


def undersample(X, y):
    if len(y) < 1000:  # a small table has no rows to spare
        return oversample(X, y)
    rng, size = np.random.RandomState(0), np.bincount(y).min()
    rows = np.sort(np.ravel([rng.choice(np.flatnonzero(y == c), size, False) for c in (0, 1)]))
    return X[rows], y[rows]


def unchanged(X, y):
    return X, y


def streed(X, y, names, splits=None):
    from pystreed import STreeDClassifier

    keep, seen = [], set()  # a split tests a literal and its complement at once
    for place, column in enumerate(X.T):
        if (1 - column).tobytes() not in seen:
            seen.add(column.tobytes())
            keep.append(place)
    model = STreeDClassifier("balanced-accuracy", max_depth=3, max_num_nodes=splits)
    model.fit(X[:, keep], y)

    def literals(node, depth=0):
        if node.is_leaf_node():
            return depth * (node.label == 1)
        return literals(node.left_child, depth + 1) + literals(node.right_child, depth + 1)

    return lambda T: model.predict(T[:, keep]), literals(model.get_tree())


def figs(X, y, names):
    from imodels import FIGSClassifier

    model = FIGSClassifier(max_rules=12, class_weight="balanced").fit(X, y)
    return model.predict, model.complexity_


def greedy_list(X, y, names):
    from imodels import GreedyRuleListClassifier

    model = GreedyRuleListClassifier(max_depth=4).fit(X, y)
    return model.predict, len(model.rules_) - 1


def covering(X, y, names, algorithm):
    import wittgenstein

    model = getattr(wittgenstein, algorithm)(max_rules=4, max_rule_conds=3, random_state=0)
    model.fit(pd.DataFrame(X).add_prefix("f"), y, pos_class=1)
    return lambda T: model.predict(pd.DataFrame(T).add_prefix("f")), model.ruleset_.count_conds()


def brcg(X, y, names):
    from aix360.algorithms.rbm.boolean_rule_cg import BooleanRuleCG

    columns = pd.MultiIndex.from_tuples(names, names=["feature", "operation", "value"])
    price = 0.001 if len(y) > 1500 else 0.01
    model = BooleanRuleCG(price, price, timeMax=1000, silent=True)
    model.fit(pd.DataFrame(X, columns=columns), y)
    literals = model.z.to_numpy()[:, np.asarray(model.w) > 0.5].sum()
    return lambda T: model.predict(pd.DataFrame(T, columns=columns)), literals


def fastsrs(X, y, names):
    import fastsrs as srs

    features, prefix = [name for name, _, _ in names], {"==": "", "!=": "not"}
    columns = [f"f{features.index(f)}_{prefix.get(op, op)}{v}" for f, op, v in names]
    price = 0.002 if len(y) > 1500 else 0.02
    random.seed(1)
    np.random.seed(1)
    with contextlib.redirect_stdout(io.StringIO()):
        model = srs.ORS(X, y.astype(float), np.array(columns, object), "fpgrowth")
        model.set_parameters(c1=price / 4, c2=price, c3=price / 12)
        model.set_fixed_bounds()
        model.generate_rules(5, 2, 2000, criteria="precision")
        rules, _ = model.train(200, 0.25, False)
    return lambda T: srs.predict_MRS(rules, T), srs.calculate_values(model, rules)


PEERS = {
    "streed-4": (partial(streed, splits=4), unchanged),
    "streed-7": (streed, unchanged),
    "figs": (figs, unchanged),
    "greedy-list": (greedy_list, oversample),
    "irep": (partial(covering, algorithm="IREP"), oversample),
    "ripper": (partial(covering, algorithm="RIPPER"), undersample),
    "brcg": (brcg, undersample),
    "fastsrs": (fastsrs, undersample),
}
