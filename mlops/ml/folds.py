"""Splits that keep each group of rows together and each class in proportion."""

import numpy as np

from mlops.ml.data import Integers

FOLDS = 5


def assign_folds(labels: Integers, groups: Integers, count: int, seed: int) -> Integers:
    """Each row's fold. scikit-learn's StratifiedGroupKFold does this too, but takes a minute on 250,000 groups."""
    group_of = np.unique(groups, return_inverse=True)[1]
    members = np.zeros((group_of.max() + 1, labels.max() + 1))
    np.add.at(members, (group_of, labels), 1)
    sizes, totals = members.sum(axis=1), np.maximum(members.sum(axis=0), 1)
    shuffled = np.random.default_rng(seed).permutation(len(members))
    largest_first = shuffled[np.argsort(-sizes[shuffled], kind="stable")]
    fold_of = np.empty(len(members), dtype=np.intp)
    held = np.zeros((count, members.shape[1]))
    for group in largest_first[sizes[largest_first] > 1]:
        fold_of[group] = np.argmin(held @ (members[group] / totals**2))
        held[fold_of[group]] += members[group]
    for label in range(members.shape[1]):
        single = shuffled[(sizes[shuffled] == 1) & (members[shuffled, label] == 1)]
        # Every fold offers the places above what it holds, and the lowest places are filled.
        places = (held[:, label] + np.arange(len(single))[:, None]).ravel()
        fold_of[single] = np.argsort(places, kind="stable")[: len(single)] % count
    return fold_of[group_of]
