"""The one-step fit with a weight of its own on every edge."""
