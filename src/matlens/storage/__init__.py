"""The model file and the predictor that it holds."""
