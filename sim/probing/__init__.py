"""Probes: how single agents respond to stances, histories and feeds that are drawn at random."""

from sim.probing.stages import probe
from sim.probing.trials import ProbeDesign

__all__ = ["ProbeDesign", "probe"]
