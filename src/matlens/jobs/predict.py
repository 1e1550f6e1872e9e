"""New rows through a model, in one call."""

import os
from typing import TYPE_CHECKING, Any

from matlens.errors import InputError
from matlens.storage.predictor import Predictor, load

if TYPE_CHECKING:
    import pandas as pd


def predict(source: Any, rows: Any, model: str | None = None, **settings: Any) -> "pd.DataFrame":
    """Every row in order, with its ``prediction``, ``lower``, ``upper``, ``warning`` and nearest measurement.

    ``predict("alloys-hardness", ["CoCrFeNi", "Al0.5CoCrFeNi"], above=400)``

    Args:
        source: A model file or its folder, what :func:`matlens.load` returns, or the result of a fit.
        rows: A file's or folder's path, a data frame, or a list of formulas or structures.
        model: By default the best validated one.
        settings: The other keywords of :meth:`Predictor.predict`.
    """
    return opened(source, model, settings.get("n_terms"), settings.get("rank")).predict(rows, model, **settings)


def opened(source: Any, model: str | None, n_terms: int | None, rank: int | None) -> Predictor:
    """The source as a predictor. Of a file, only the model that is asked for is restored."""
    if isinstance(source, str | os.PathLike):
        return load(source, only=model or ("formula" if n_terms or rank else ""))
    if not isinstance(predictor := getattr(source, "predictor", source), Predictor):
        raise InputError(f"Give a model file, a loaded model or the result of a fit; not a {type(source).__name__}.")
    return predictor
