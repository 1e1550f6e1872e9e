"""Compositions, property tables and building blocks."""
