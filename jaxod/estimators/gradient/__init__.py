"""Fits by gradient, which serve any model and any differentiable loss."""
