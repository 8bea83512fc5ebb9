import numpy as np
import tifffile

from cprtrack.sources.listing import videos_in


def test_files_stacks_and_folders_of_images_are_videos_and_nothing_else_is(tmp_path):
    names = ["10.mp4", "2.AVI", "2.overlay.mp4", "notes.txt", ".hidden/a.mp4", "few/0.png"]
    names.append("labelled/CollectedData_me.csv")
    for index in range(10):
        names += [f"{folder}/{index}.png" for folder in ("frames", "labelled", "labeled-data/a")]
        names.append(f"checks/{index}.check.png")
    for name in names:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    tifffile.imwrite(tmp_path / "stack.tif", np.zeros((5, 16, 16), np.uint8))
    tifffile.imwrite(tmp_path / "still.tif", np.zeros((16, 16), np.uint8))
    assert [path.name for path in videos_in(tmp_path)] == ["2.AVI", "10.mp4", "frames", "stack.tif"]
