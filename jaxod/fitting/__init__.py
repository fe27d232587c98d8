"""The ways to fit a model, a file for each."""
