import cv2
import numpy as np
import pytest


@pytest.fixture
def image_folder(tmp_path):
    """It holds a.png and b.png. The grey level of each is the code of its letter."""
    folder = tmp_path / "labeled-data" / "007"
    folder.mkdir(parents=True)
    for name in "ab":
        cv2.imwrite(str(folder / f"{name}.png"), np.full((50, 60), ord(name), np.uint8))
    return folder


@pytest.fixture
def save(image_folder):
    """A function that writes a label file beside the images, and returns its path."""

    def write(text, name="CollectedData_me.csv", encoding="utf-8"):
        path = image_folder / name
        path.write_bytes(text.encode(encoding))
        return path

    return write
