"""Small colour videos of plain shapes, whose places are known. Colours are blue, green and red."""

import cv2
import numpy as np

FPS = 10
FRAMES = 80
WIDTH, HEIGHT = 240, 180
LENGTH_PX, WIDTH_PX = 36, 14
NOISE = 2  # in grey levels

DARK, GREY, LIGHT = (30, 30, 30), (128, 128, 128), (225, 225, 225)
ORANGE = (40, 110, 197)  # in grey, this is GREY


def floor(colour=GREY):
    return np.full((HEIGHT, WIDTH, 3), colour, np.uint8)


def walk(centre=(120, 90), radii=(85, 55), laps=1.3, frames=FRAMES):
    """(frames, 3) x, y and heading, round an ellipse."""
    turns = np.linspace(0, 2 * np.pi * laps, frames)
    x = centre[0] + radii[0] * np.cos(turns)
    y = centre[1] + radii[1] * np.sin(turns)
    return np.column_stack([x, y, np.arctan2(radii[1] * np.cos(turns), -radii[0] * np.sin(turns))])


def animal(path, colour):
    """What draws an ellipse along a path, except where that is NaN."""

    def draw(image, index):
        x, y, heading = path[index]
        if np.isfinite(x):
            box = (x, y), (LENGTH_PX, WIDTH_PX), np.degrees(heading)
            cv2.ellipse(image, box, colour, cv2.FILLED, cv2.LINE_AA)

    return draw


def clock(image, index):
    cv2.putText(
        image, f"12:{index // 60:02}:{index % 60:02}", (8, 24), cv2.FONT_HERSHEY_SIMPLEX, 0.7, DARK, 2
    )


def glove(image, index):
    """It reaches in from below on a sleeve, twice."""
    reach = np.sin(4 * np.pi * index / FRAMES)
    if reach > 0:
        hand = (60 + 3 * index // 2, round(HEIGHT + 15 - 90 * reach))
        cv2.line(image, (WIDTH // 2, HEIGHT + 40), hand, LIGHT, 22)
        cv2.circle(image, hand, 15, (200, 110, 40), cv2.FILLED)


def video(background, *things):
    """The frames (FRAMES, HEIGHT, WIDTH, 3), in which each of the things has drawn itself."""
    images = np.repeat(background[None], FRAMES, axis=0)
    for index, image in enumerate(images):
        for draw in things:
            draw(image, index)
    noise = NOISE * np.random.default_rng(0).standard_normal((FRAMES, HEIGHT, WIDTH, 1), np.float32)
    return np.clip(images + noise, 0, 255).astype(np.uint8)
