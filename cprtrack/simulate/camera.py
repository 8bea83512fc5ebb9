"""The simulated lamps and camera, which turn a painted scene into a frame."""

import cv2
import numpy as np

from cprtrack.simulate.scenario import Scenario

# A lamp's light multiplies the scene's greys. Distances are shares of the frame's width and height.
LAMP_PEAK = 1.08
LAMP_FALLOFF = 0.5  # the light that is lost, per squared distance from the brightest place
MAX_LAMP_OFFSET = 0.3  # of that place from the middle of the frame
# If the light changes, it is to a second and dimmer lamp.
DRIFTED_BRIGHTNESS = 0.6
SWITCHED_BRIGHTNESS = 0.55
SWITCHED_PERIOD = (0.35, 0.7)  # between these shares of the recording

# Fresh noise for each frame would be slow, so each takes a random part of one larger sheet of it.
NOISE_MARGIN_PX = 64


class Camera:
    def __init__(self, scenario: Scenario, rng: np.random.Generator):
        self._lighting = scenario.light
        width, height = scenario.size
        first_offset, second_offset = rng.uniform(-MAX_LAMP_OFFSET, MAX_LAMP_OFFSET, 2).tolist()
        self._first_lamp = _lamp(width, height, first_offset)
        self._second_lamp = _lamp(width, height, second_offset)
        noise_shape = (height + NOISE_MARGIN_PX, width + NOISE_MARGIN_PX)
        self._noise = rng.standard_normal(noise_shape, np.float32) * np.float32(scenario.noise)

    def photograph(self, scene: np.ndarray, progress: float, rng: np.random.Generator) -> np.ndarray:
        """Light a float32 image, add noise, and round it to uint8.

        `progress` is the share of the recording that has passed.
        """
        height, width = scene.shape
        top, left = rng.integers(NOISE_MARGIN_PX, size=2)
        noise = self._noise[top : top + height, left : left + width]
        return cv2.add(scene * self._light_at(progress), noise, dtype=cv2.CV_8U)

    def _light_at(self, progress: float) -> np.ndarray:
        if self._lighting == "drifting":
            return (1 - progress) * self._first_lamp + DRIFTED_BRIGHTNESS * progress * self._second_lamp
        switch_at, switch_back_at = SWITCHED_PERIOD
        if self._lighting == "switched" and switch_at < progress < switch_back_at:
            return SWITCHED_BRIGHTNESS * self._second_lamp
        return self._first_lamp


def _lamp(width: int, height: int, offset: float) -> np.ndarray:
    """Light (height, width) that is brightest `offset` to the right of the middle, and half as far up."""
    rows, columns = np.indices((height, width), np.float32)
    x = columns / width - 0.5
    y = rows / height - 0.5
    squared_distances = (x - offset) ** 2 + (y + offset / 2) ** 2
    return LAMP_PEAK - LAMP_FALLOFF * squared_distances
