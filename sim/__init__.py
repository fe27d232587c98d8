"""Simulate networks of LLM agents, and turn their posts into opinions (`jaxod-sim`)."""
