"""Figures and HTML pages, drawn from findings."""
