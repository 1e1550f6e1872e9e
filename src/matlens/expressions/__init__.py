"""Variables, operators, expression spaces and printed formulas."""
