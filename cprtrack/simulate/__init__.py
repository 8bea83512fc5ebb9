"""Simulated recordings with exact truth."""

from cprtrack.simulate.plate import Plate
from cprtrack.simulate.recording import Simulation
from cprtrack.simulate.scenario import Scenario

__all__ = ["Plate", "Scenario", "Simulation"]
