"""Transfer learning: a pretrained encoder's code, its principal components, the conditions, then a learner."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from matlens.arrays import Floats
from matlens.errors import InputError, unknown
from matlens.features.latent.encoder import Encoder
from matlens.features.rows import Rows
from matlens.materials.elements import SYMBOLS
from matlens.models.forest import random_forest
from matlens.models.model import Model, fractions_in, needs_materials
from matlens.models.neural.learners import LEARNERS, fit_learner, predict_learner
from matlens.models.neural.network import scaling_of
from matlens.models.trees import Trees

DEFAULT_COMPONENTS = 10


def principal_axes(codes: Floats) -> tuple[Floats, Floats]:
    """The variances, largest first, and the axes as columns, of the directions in which the codes vary."""
    from sklearn.decomposition import PCA

    live = np.ptp(codes, axis=0) > 0  # much of a code stands for elements that no row holds
    if not live.any():
        return np.zeros(0), np.zeros((codes.shape[1], 0))
    # The mean is taken out first, as the solver on the covariance would lose small variances beside a large mean.
    centred = codes[:, live] - codes[:, live].mean(axis=0)
    pca = PCA(svd_solver="covariance_eigh" if 2 * len(codes) > live.sum() else "full").fit(centred)
    variances = pca.explained_variance_ * (1 - 1 / len(codes))
    varying = variances > 1e-12 * np.mean(codes**2) * codes.shape[1]
    axes = np.zeros((codes.shape[1], varying.sum()))
    axes[live] = pca.components_[varying].T
    return variances[varying], axes


def count_components(variances: Floats, components: float) -> int:
    """A number of components as it is, or the fewest that explain at least a share of the variance.

    >>> count_components(np.array([6.0, 3.0, 1.0]), 0.95), count_components(np.array([6.0, 3.0, 1.0]), 2)
    (3, 2)
    """
    if components < 1 and len(variances):
        components = int(np.searchsorted(variances.cumsum() / variances.sum(), components - 1e-12)) + 1
    return min(int(components), len(variances))


@dataclass(frozen=True, eq=False)
class TransferModel(Model):
    """A learner on a representation. The PCA and every scaling come from the training rows alone.

    Attributes:
        encoder: None means the plain atomic fractions, without PCA.
        learner: One of ``LEARNERS``.
        centre: What is subtracted from a code, which is then multiplied by ``projection``.
        scaling: The conditions' means and standard deviations.
        trees: What the forest learned; ``fitted`` holds what any other learner did.
    """

    encoder: Encoder | None
    learner: str
    centre: Floats
    projection: Floats
    scaling: Floats
    trees: Trees | None = None
    fitted: dict[str, Floats] = field(default_factory=dict)

    imports = ("sklearn.decomposition", "sklearn.tree", "sklearn.svm")
    objection = staticmethod(needs_materials)

    @classmethod
    def fit(
        cls,
        rows: Rows,
        seed: int,
        encoder: Encoder | None = None,
        learner: str = "forest",
        components: float | None = None,
        strict: bool = True,
    ) -> Self:
        """Keep a number of whitened principal components, or enough for a share of the variance; by default ten.

        If ``strict``, a number that the rows are too few to give is refused.
        """
        if learner not in LEARNERS:
            raise unknown("learner", learner, LEARNERS)
        codes = _codes(encoder, rows)
        if encoder and strict and components is not None:
            check_components(components, *codes.shape)
        axes = _whitening(codes, components or DEFAULT_COMPONENTS) if encoder else _fraction_axes(codes)
        model = cls(encoder, learner, codes.mean(axis=0), axes, scaling_of(rows.columns, np.ones(len(rows))))
        features = model._features(codes, rows)
        if learner == "forest":
            return replace(model, trees=random_forest(features, rows, random_state=seed))
        return replace(model, fitted=fit_learner(learner, features, rows, seed))

    def outputs(self, rows: Rows) -> Floats:
        features = self._features(_codes(self.encoder, rows), rows)
        return self.trees.predict(features) if self.trees else predict_learner(self.learner, self.fitted, features)

    def _features(self, codes: Floats, rows: Rows) -> Floats:
        centre, spread = self.scaling
        return np.hstack([(codes - self.centre) @ self.projection, (rows.columns - centre) / spread])


def _codes(encoder: Encoder | None, rows: Rows) -> Floats:
    return encoder.encode(fractions_in(rows)) if encoder else fractions_in(rows)


def _fraction_axes(fractions: Floats) -> Floats:
    """The elements present, on one scale: scaled one by one, a rare element would swamp every distance."""
    present = fractions.any(axis=0)
    spread = np.sqrt(fractions[:, present].var(axis=0).mean())
    return np.asarray(np.eye(len(SYMBOLS))[:, present] / (spread if spread > 1e-12 else 1))


def _whitening(codes: Floats, components: float) -> Floats:
    variances, axes = principal_axes(codes)
    count = count_components(variances, components)
    return axes[:, :count] / np.sqrt(variances[:count]) if count else np.zeros((codes.shape[1], 1))


def check_components(components: float, n_rows: int, size: int) -> None:
    """Refuse more principal components than the training rows, or a code of this size, can give."""
    if components > (most := min(n_rows - 1, size)):
        raise InputError(
            f"{components:g} principal components are too many: {n_rows} training rows of a code with {size} "
            f"numbers give at most {most}. Ask for fewer, or for a share of the variance such as 95%."
        )
