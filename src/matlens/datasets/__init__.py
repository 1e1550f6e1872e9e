"""Bundled examples and public data sets."""
