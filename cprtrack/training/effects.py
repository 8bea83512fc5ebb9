"""What a patch may suffer on another day. Each takes a square uint8 patch centred on its animal."""

import cv2
import numpy as np

from cprtrack.pose.algebra import LOG_LENGTH, as_complex, axis, pixel

MOTTLE = 0.025  # of the contrast: another animal has other fur, which the ferns must not learn by heart


def _between(image: np.ndarray, grey: float, share: float) -> float:
    """The grey that lies `share` of the way to the floor's."""
    return grey + share * (float(np.median(image[::8, ::8])) - grey)


def add_cable(image: np.ndarray, length: float, grey: float, rng: np.random.Generator) -> None:
    """A tether, a bar or a neighbour's tail."""
    bends, along = len(image) * rng.uniform(0.1, 0.9, (3, 2)), np.linspace(0, 1, 12)[:, None]
    curve = (1 - along) ** 2 * bends[0] + 2 * along * (1 - along) * bends[1] + along**2 * bends[2]
    thickness = max(1, round(length * rng.uniform(0.01, 0.06)))
    cv2.polylines(
        image, [curve.astype(np.int32)], False, _between(image, grey, rng.random()), thickness, cv2.LINE_AA
    )


def add_object(image: np.ndarray, length: float, grey: float, beside: bool, rng: np.random.Generator) -> None:
    """A wall or a roof `beside` the animal, or else an arm where an animal might be."""
    direction, width = np.exp(2j * np.pi * rng.random()), length * rng.uniform(0.15, 1.0)
    shade = _between(image, grey, rng.random() * (1 if beside else 0.4))
    gap = width / 2 + length * rng.uniform(0.15, 0.7) if beside else length * rng.uniform(-0.3, 0.3)
    end = complex(*image.shape) / 2 + gap * direction
    fingers = [(-0.5 * length - width / 2, 0.2 * length)] * (0 if beside else int(rng.integers(5)))
    for reach, thickness in [(len(image), width), *fingers]:
        tip = end + reach * direction * np.exp(1j * rng.normal(0, 0.6))
        cv2.line(image, pixel(end), pixel(tip), shade, max(1, round(thickness)), cv2.LINE_AA)


def add_cover(image: np.ndarray, pose: np.ndarray, rng: np.random.Generator) -> None:
    """A disc over one end of the animal, often of the floor's own grey."""
    end = as_complex(pose) + axis(pose) * (rng.choice([-0.55, 0.55]) + complex(*rng.normal(0, 0.1, 2)))
    shade = _between(image, rng.uniform(0, 255), float(rng.random() < 0.6))
    cv2.circle(
        image,
        pixel(complex(end)),
        round(np.exp(pose[LOG_LENGTH]) * rng.uniform(0.2, 0.45)),
        shade,
        cv2.FILLED,
        cv2.LINE_AA,
    )


def noise_for(side: int, length: float, contrast: float, rng: np.random.Generator) -> np.ndarray:
    """(3, 2 side, 2 side): a sensor's grain, then blotches of two sizes."""
    fields = rng.standard_normal((3, 2 * side, 2 * side), np.float32)
    for field, size in zip(fields[1:], (length / 40, length / 14), strict=True):
        field[...] = cv2.GaussianBlur(field, (0, 0), size)
        field *= MOTTLE * contrast / field.std()
    return fields


def relight(image: np.ndarray, noise: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Another gamma, gain, focus, noise and fur. `noise` is from `noise_for`."""
    curve = 255 * (np.arange(256, dtype=np.float32) / 255) ** float(np.exp(rng.normal(0, 0.35)))
    greys = cv2.LUT(image, curve * float(np.exp(rng.normal(-0.05, 0.2))) + rng.normal(0, 4))
    blur = rng.uniform(-0.9, 0.9)  # below zero, it sharpens
    greys = cv2.addWeighted(greys, 1 - blur, cv2.GaussianBlur(greys, (3, 3), 0), blur, 0)
    top, left = rng.integers(len(image), size=2)
    grain, *mottles = noise[:, top : top + len(image), left : left + len(image)]
    greys = cv2.addWeighted(greys, 1, mottles[rng.integers(len(mottles))], rng.exponential(), 0)
    return cv2.addWeighted(greys, 1, grain, rng.exponential(1.0), 0, dtype=cv2.CV_8U)


def cut_off(image: np.ndarray, length: float, rng: np.random.Generator) -> None:
    """Put the frame's edge close by: beyond it, a patch repeats the last pixels."""
    turned, edge = (
        np.rot90(image, int(rng.integers(4))),
        round(len(image) / 2 + length * rng.uniform(0.03, 0.5)),
    )
    turned[edge:] = turned[edge]
