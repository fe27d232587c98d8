"""Applying a fit to networks: forecasts, scenarios, tipping points and leverage."""
