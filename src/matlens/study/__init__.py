"""Whole jobs: fit, compare, screen and the papers' studies."""
