"""Whether one model's lead over another, on the same folds, is more than noise."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr

from matlens.arrays import Floats, Ints

LEVEL = 0.05


def paired_p(first: Floats, second: Floats, overlap: float = 0.0) -> float:
    """The two-sided p-value of a paired t-test on two models' scores by fold.

    Folds share training rows, so their scores vary less than those of fresh data would, and the plain test
    finds too much. With ``overlap``, test rows over training rows, the variance of the mean difference is
    s² (1/k + overlap) in place of s²/k: Nadeau and Bengio, Mach. Learn. 52, 239 (2003).

    >>> ours, theirs = np.array([1.0, 2.0, 3.0, 4.0]), np.array([1.5, 2.2, 3.6, 4.3])
    >>> round(paired_p(ours, theirs), 3), round(paired_p(ours, theirs, overlap=1 / 3), 3)
    (0.022, 0.064)
    """
    differences = first - second
    if np.abs(differences).max() <= 1e-9 * np.abs(first).max():
        return 1.0
    error = differences.std(ddof=1) * np.sqrt(1 / len(differences) + overlap)
    return float(2 * stdtr(len(differences) - 1, -abs(differences.mean()) / error)) if error else 0.0


def holm(p_values: Floats) -> Floats:
    """P-values adjusted so that the chance of any false finding among them stays within the level.

    >>> holm(np.array([0.04, 0.01, 0.03]))
    array([0.06, 0.03, 0.06])
    """
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def overlap_of(folds: Ints) -> float:
    """An average fold's test rows over its training rows, from each row's fold; -1 is never tested."""
    tested = np.bincount(folds[folds >= 0]).mean()
    return float(tested / (len(folds) - tested))


@dataclass(frozen=True, eq=False)
class PairedTests:
    """Every model against every other, and against the best.

    Attributes:
        names: The models, lowest mean loss first.
        plain: The matrix of plain paired p-values, as the paper reports them.
        corrected: Each model's p-value against the best, corrected for the overlap of the folds and, by
            Holm's method, for the number of rivals. The best has 1.
    """

    names: tuple[str, ...]
    plain: Floats
    corrected: Floats

    @classmethod
    def of(cls, losses: Mapping[str, Floats], overlap: float) -> "PairedTests":
        """The tests on each model's loss by fold. A tie goes to the model named first."""
        names = tuple(sorted(losses, key=lambda name: losses[name].mean()))
        plain = np.array([[paired_p(losses[row], losses[column]) for column in names] for row in names])
        against_best = np.array([paired_p(losses[names[0]], losses[name], overlap) for name in names[1:]])
        return cls(names, plain, np.append(1.0, holm(against_best)))

    @property
    def best(self) -> str:
        return self.names[0]

    @property
    def tied(self) -> tuple[str, ...]:
        """The models that trail the best by no more than noise could explain."""
        return tuple(name for name, p in zip(self.names[1:], self.corrected[1:], strict=True) if p >= LEVEL)

    @property
    def worse(self) -> tuple[str, ...]:
        """The models that really trail the best."""
        return tuple(name for name in self.names[1:] if name not in self.tied)
