import numpy as np
import pytest
import tifffile
from sources_support import (
    COUNT,
    FPS,
    assert_gives_colour,
    assert_is_grey,
    assert_reads_every_picture,
    coloured_picture,
    picture,
)

from cprtrack.errors import InputError
from cprtrack.sources import open_source


@pytest.mark.parametrize(
    "options", [{"compression": "lzw"}, {"imagej": True, "truncate": True}, {"bigtiff": True}]
)
def test_a_stack_is_read_whole_or_named_as_damaged(tmp_path, options):
    path = tmp_path / "a.tif"
    twelve_bits = np.array([picture(index) for index in range(COUNT)]) * np.uint16(16)
    tifffile.imwrite(path, twelve_bits, **options)
    assert_reads_every_picture(open_source(path, fps=10), np.arange(COUNT) / 10)
    assert_is_grey(open_source(path, fps=10))

    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match=r"a\.tif"):
        list(open_source(path, fps=10).frames())


@pytest.mark.parametrize("planes", ["contig", "separate"])
def test_a_stack_of_rgb_pages_gives_blue_green_and_red(tmp_path, planes):
    rgb = np.array([coloured_picture(index)[..., ::-1] for index in range(COUNT)])
    if planes == "separate":
        rgb = np.moveaxis(rgb, -1, 1)
    tifffile.imwrite(tmp_path / "a.tif", rgb, photometric="rgb", planarconfig=planes)
    assert_gives_colour(open_source(tmp_path / "a.tif", FPS))


def test_a_stack_of_several_channels_is_refused(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.zeros((5, 2, 48, 64), np.uint8), imagej=True)
    with pytest.raises(InputError, match="not a plain movie"):
        open_source(tmp_path / "a.tif", FPS)
