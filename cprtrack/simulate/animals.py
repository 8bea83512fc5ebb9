"""The shapes of simulated mice and fish, and how they are painted."""

from dataclasses import dataclass

import cv2
import numpy as np

from cprtrack.pose.algebra import as_points, from_ends
from cprtrack.pose.bodies import three_part_from
from cprtrack.pose.species import Build

_ALONG = np.linspace(0, 1, 25)  # from the snout
_FINE = 2  # painted this much larger, then averaged

# A stroke is an outline (complex pixels), a grey (0 is the animal's, 1 the floor's) and an opacity.
Stroke = tuple[np.ndarray, float, float]


@dataclass(frozen=True)
class Figure:
    pose: np.ndarray
    points: np.ndarray  # (N, 2)
    strokes: list[Stroke]


def _ribbon(line: np.ndarray, half_widths: np.ndarray) -> np.ndarray:
    across = 1j * np.sign(np.gradient(line)) * half_widths
    return np.concatenate([line + across, (line - across)[::-1]])


def _disc(centre: complex, radius: float) -> np.ndarray:
    return centre + radius * np.exp(2j * np.pi * np.arange(10) / 10)


def mouse(
    place: complex, heading: float, length: float, stretch: float, head_bend: float, tail_bend: float
) -> Figure:
    """A hunched mouse is rounder, hides its ears and lifts its tail, so that its ends look alike."""
    hunch = float(np.clip((0.97 - stretch) / 0.22, 0, 1))
    directions = np.exp(
        1j
        * (
            heading
            + head_bend * (np.clip(1 - _ALONG / 0.6, 0, 1) ** 1.5 - 0.25)
            + 0.2 * tail_bend * _ALONG**2
        )
    )
    line = -np.cumsum(directions) * length * stretch / (len(_ALONG) - 1)
    line += place - (line[0] + line[-1]) / 2
    pointed = np.interp(
        _ALONG, (0, 0.06, 0.2, 0.3, 0.5, 0.7, 0.85, 0.95, 1), (0.05, 0.3, 0.6, 0.66, 0.9, 1, 0.85, 0.5, 0.12)
    )
    rounded = np.sqrt(1.01 - (2 * _ALONG - 1) ** 2)
    half_width = 0.2 * length / stretch**0.7
    half_widths = half_width * (pointed + 0.85 * hunch * (rounded - pointed))
    tail = line[-1] - np.cumsum(directions[-1] * np.exp(1j * tail_bend * _ALONG)) * 0.8 * length / len(_ALONG)
    ears = line[5] + np.array([-1j, 1j]) * directions[5] * 0.115 * length
    paws = [line[at] + side * directions[at] * half_widths[at] for at in (8, 19) for side in (-1j, 1j)]
    strokes = [(_disc(paw, 0.03 * length), 0.55, 0.8) for paw in paws]
    strokes.append(
        (_ribbon(np.append(line[-2], tail), length * np.linspace(0.028, 0.01, 26)), 0.4, 0.9 - 0.75 * hunch)
    )
    strokes.append((_ribbon(line, half_widths), 0.0, 1.0))
    strokes += [(_disc(ear, 0.05 * length), 0.22 * (1 - hunch), 1.0) for ear in ears]
    points = as_points(np.array([line[0], *ears, line[-1]]))
    return Figure(from_ends(points[0], points[-1], 2 * half_width / abs(line[0] - line[-1])), points, strokes)


def fish(
    place: complex, heading: float, length: float, stretch: float, head_bend: float, tail_bend: float
) -> Figure:
    """Three equal parts with rounded joints, and a tail that fades.

    A diving fish is foreshortened, and hides its eyes, so that its ends look alike.
    """
    dive = float(np.clip((0.95 - stretch) / 0.15, 0, 1))
    length *= stretch
    head, middle, tail = length / 3 * np.exp(1j * (heading + np.array([head_bend, 0, tail_bend])))
    joints = place + np.array([middle / 2 + head, middle / 2, -middle / 2, -middle / 2 - tail])
    line = np.interp(_ALONG, np.linspace(0, 1, 4), joints)
    line[2:-2] = np.convolve(line, np.full(5, 0.2), "valid")
    half_widths = (
        0.08
        * length
        * np.interp(_ALONG, (0, 0.05, 0.15, 0.3, 0.5, 0.8, 1), (0.3, 0.75, 1, 0.95, 0.65, 0.3, 0.3))
    )
    half_widths += dive * (0.08 * length * np.sqrt(1.05 - (2 * _ALONG - 1) ** 2) - half_widths)
    strokes = [
        (_ribbon(line[:end], half_widths[:end]), grey + dive * (0.15 - grey), opacity + dive * (1 - opacity))
        for end, grey, opacity in ((25, 0.2, 0.35), (21, 0.2, 0.55), (17, 0.15, 0.8), (12, 0.1, 1.0))
    ]
    strokes += [
        (_disc(line[2] + side * np.sign(head) * 0.05 * length, 0.028 * length), -0.1 + 0.25 * dive, 1.0)
        for side in (-1j, 1j)
    ]
    return Figure(three_part_from(as_points(joints), 0.16), as_points(line[::4]), strokes)


def paint(
    image: np.ndarray, figure: Figure, greys: tuple[float, float], fur: np.ndarray, shadow: complex
) -> None:
    """Paint onto a float32 image. `greys` are the animal's and the floor's; `fur` turns with the body."""
    reach = np.concatenate([outline for outline, _, _ in figure.strokes])
    pad = 3 + 2 * abs(shadow)
    left, top = max(0, int(reach.real.min() - pad)), max(0, int(reach.imag.min() - pad))
    window = image[top : max(0, int(reach.imag.max() + pad)), left : max(0, int(reach.real.max() + pad))]
    if not window.size:
        return
    layers = np.zeros(
        (_FINE * window.shape[0], _FINE * window.shape[1], 2), np.float32
    )  # grey x opacity, opacity
    for outline, grey, opacity in figure.strokes:
        corners = as_points((outline - complex(left, top) + 0.5 + 0.5j) * _FINE - 0.5 - 0.5j)
        tone = greys[0] + grey * (greys[1] - greys[0])
        cv2.fillPoly(layers, [np.rint(corners * 16).astype(np.int32)], (tone * opacity, opacity), shift=4)
    size = window.shape[::-1]
    shade, cover = cv2.split(
        cv2.GaussianBlur(cv2.resize(layers, size, interpolation=cv2.INTER_AREA), (0, 0), 0.6)
    )
    if shadow:
        cast = cv2.warpAffine(cover, np.array([[1, 0, shadow.real], [0, 1, shadow.imag]]), size)
        window *= 1 - 0.28 * cv2.GaussianBlur(cast, (0, 0), abs(shadow) / 2)
    x, y, heading = figure.pose[:3]
    turn = np.array(
        [[np.cos(heading), -np.sin(heading), x - left], [np.sin(heading), np.cos(heading), y - top]]
    )
    window *= 1 - cover
    window += shade + cover * cv2.warpAffine(fur, turn, size, borderMode=cv2.BORDER_WRAP)


def texture(shape: tuple[int, int], grain_px: float, rng: np.random.Generator) -> np.ndarray:
    """Smooth noise with a standard deviation of 1."""
    noise = cv2.GaussianBlur(rng.standard_normal(shape, np.float32), (0, 0), grain_px)
    return noise / noise.std()


FIGURES = {Build.RODENT: mouse, Build.SWIMMER: fish}
