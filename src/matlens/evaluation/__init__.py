"""Splits, metrics, paired tests, intervals and learning curves."""
