"""From alloy tables and crystal structures to a readable formula and an honest error.

Public names are imported on first use, so that the command line starts quickly.
"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_HOMES = {
    "BlockFeatures": "features.block_features",
    "ElementFractions": "features.orders_transformer",
    "EnsembleClassifier": "models.ensemble_estimators",
    "EnsembleRegressor": "models.ensemble_estimators",
    "Featuriser": "features.featuriser",
    "FormulaClassifier": "models.formula_classifier",
    "FormulaRegressor": "models.formula_regressor",
    "InputError": "errors",
    "LatentFeatures": "features.latent",
    "NeuralClassifier": "models.neural_estimators",
    "NeuralRegressor": "models.neural_estimators",
    "Predictor": "storage.predictor",
    "Result": "study.fit_result",
    "Runtime": "runtime",
    "SearchSettings": "search.settings",
    "compare": "study.compare",
    "fit": "study.fit",
    "load": "storage.predictor",
    "parse_composition": "materials.composition",
    "read": "readers.read",
    "sisso": "study.sisso",
    "screen": "study.screen",
}
__all__ = [*_HOMES, "datasets"]


def __getattr__(name: str) -> Any:
    if name == "datasets":
        return import_module("matlens.datasets")
    if name in _HOMES:
        return getattr(import_module(f"matlens.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'matlens' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
