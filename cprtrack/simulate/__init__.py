"""Simulated recordings with exact truth.

A `Scenario` says what is shown, and a `Simulation` of it gives the frames and the true poses.
Within this package, a place is a complex number, x + iy, in pixels.

The sizes, speeds and greys in these modules are empirical: they make footage that looks plausible and is
hard to track in the ways that real footage is. They are not measurements of animals.
"""

from cprtrack.simulate.cohort import save_cohort
from cprtrack.simulate.plate import Plate
from cprtrack.simulate.recording import Simulation
from cprtrack.simulate.scenario import Scenario

__all__ = ["Plate", "Scenario", "Simulation", "save_cohort"]
