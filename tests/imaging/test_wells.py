import cv2
import numpy as np
import pytest

import cprtrack
from cprtrack.errors import InputError
from cprtrack.imaging.arenas import Arenas, named_shapes, shape_texts
from cprtrack.imaging.wells import find_wells
from cprtrack.simulate import Scenario
from cprtrack.simulate.plate import Plate
from cprtrack.tracking.job import open_job

SIZE = (900, 700)
KINDS = ("light", "dark", "rings", "squares")


def plate_picture(rows, columns, kind, seed):
    """A turned and tilted plate among clutter in uneven light, and its wells' centres (n, 2)."""
    random = np.random.default_rng(seed)
    pitch = round(random.uniform(480, 640) / columns)
    centres = (
        np.mgrid[:rows, :columns].reshape(2, -1).T[:, ::-1] - [(columns - 1) / 2, (rows - 1) / 2]
    ) * pitch
    centres = np.rint(centres + np.divide(SIZE, 2)).astype(int)
    image = np.full(SIZE[::-1], 90, np.uint8)
    for _ in range(25):
        place = random.integers(0, SIZE).tolist()
        cv2.circle(image, place, int(random.integers(4, 50)), int(random.integers(256)), cv2.FILLED)
    margin = round(0.7 * pitch)
    cv2.rectangle(image, centres[0] - margin, centres[-1] + margin, 130, cv2.FILLED)
    radius = round(pitch * random.uniform(0.33, 0.44))
    for centre in centres:
        if kind == "squares":
            cv2.rectangle(image, centre - radius, centre + radius, 180, cv2.FILLED)
        elif kind == "rings":
            cv2.circle(image, centre, pitch // 2 - 1, 70, 2)
        else:
            cv2.circle(image, centre, radius, 190 if kind == "light" else 80, cv2.FILLED)

    turn = cv2.getRotationMatrix2D(np.divide(SIZE, 2), random.uniform(-15, 15), 1)
    view = np.vstack([turn, [*random.uniform(-1e-4, 1e-4, 2), 1]])
    image = cv2.warpPerspective(image, view, SIZE, borderValue=90)
    lit = image * np.linspace(0.4, 1.2, SIZE[0]) + random.normal(0, 2, image.shape)
    return lit.clip(0, 255).astype(np.uint8), cv2.perspectiveTransform(centres[None].astype(float), view)[0]


def centres_of(wells):
    return np.array([well.outline().mean(axis=0) for well in wells.values()])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("rows", "columns"), [(2, 3), (6, 8), (16, 24)])
def test_wells_are_found_and_named_from_the_top_left(rows, columns, kind):
    image, centres = plate_picture(rows, columns, kind, seed=rows + KINDS.index(kind))
    wells = find_wells(image, rows, columns)
    assert list(wells)[columns] == "B1"
    assert np.abs(centres_of(wells) - centres).max() < 0.05 * np.linalg.norm(centres[1] - centres[0])
    assert named_shapes(shape_texts(wells)) == wells


@pytest.mark.parametrize("asked", [(8, 6), (5, 7), (3, 4), (8, 12)])
def test_another_count_is_refused(asked):
    image, _ = plate_picture(6, 8, "rings", seed=0)
    with pytest.raises(InputError, match="has 6 rows and 8 columns"):
        find_wells(image, *asked)


def test_two_plates_are_refused():
    image, _ = plate_picture(4, 6, "light", seed=0)
    with pytest.raises(InputError, match="more than one plate"):
        find_wells(np.hstack([image, image]), 4, 6)


@pytest.mark.parametrize("noise", [0, 30])
def test_a_video_with_no_plate_is_refused_with_the_way_out(noise, tmp_path):
    video = np.random.default_rng(0).normal(128, noise, (3, 200, 300)).astype(np.uint8)
    with pytest.raises(InputError, match=r"cannot find 2x3 wells.*--wells 2x3:X,Y,X,Y"):
        cprtrack.track(video, tmp_path / "out.csv", fps=30, wells="2x3")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("wells", ["1x6", "27x8", "6x", "6x8:1,2"])
def test_a_plate_that_cannot_be_looked_for_is_refused_at_once(wells):
    with pytest.raises(InputError, match="X,Y,X,Y"):
        Arenas.parse([], [], [], wells)


def test_a_job_finds_the_wells_of_a_simulated_plate():
    plate = Plate(Scenario("fish", seconds=0.5, size=(70, 70), length_px=12), 3, 4)
    job = open_job(np.array([frame.image for frame in plate.frames()]), fps=30, wells=" 3 X 4")
    drawn = Arenas.parse([], [], [], plate.wells_option)
    assert job.arenas.names == drawn.names
    for found, true in zip(job.arenas.shapes, drawn.shapes, strict=True):
        assert found.outline() == pytest.approx(true.outline(), abs=0.05 * 70)
