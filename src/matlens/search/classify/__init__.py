"""Classification by descriptors: a logistic deep search, and SISSO's overlap of convex hulls."""
