"""Estimators: formulas, ensembles, networks and baselines."""
