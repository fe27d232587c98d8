"""Datasets, and the readers and writers of their files. Nothing here imports JAX."""
