"""Simulated recordings with exact truth."""

from cprtrack.simulate.recording import Simulation
from cprtrack.simulate.scenario import Scenario

__all__ = ["Scenario", "Simulation"]
