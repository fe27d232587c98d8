"""Constrained minimisers. They know nothing of opinions."""
