"""Time sleap-nn on a video, in its own environment: `python sleap_peer.py LABELS FOLDER VIDEO`.

The network is a small single-animal U-Net on frames at half size. It is trained for two steps only, which
changes its answers and not its speed.
"""

import csv
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import sleap_io as sio
from sleap_nn.train import train

FRAME_SCALE = 0.5
TRAINING_STEPS = 2
OUTPUT_STRIDE = 4
BACKBONE = {"unet": {"filters": 16, "filters_rate": 1.5, "max_stride": 16, "output_stride": OUTPUT_STRIDE}}
HEAD = {"single_instance": {"confmaps": {"output_stride": OUTPUT_STRIDE}}}


def read_deeplabcut(folder: Path) -> sio.Labels:
    """The labels of one animal per still, as sample_videos/make.py writes them."""
    table = next(folder.glob("*.csv"))
    _scorers, body_parts, _coordinates, *rows = csv.reader(table.read_text().splitlines())
    skeleton = sio.Skeleton(body_parts[1::2])  # after the row's title, each name stands over x and over y
    images = sio.Video([str(folder.resolve() / image_name) for image_name, *_ in rows])
    frames = []
    for index, (_image_name, *coordinates) in enumerate(rows):
        points = np.array(coordinates, float).reshape(-1, 2)
        animal = sio.Instance.from_numpy(points, skeleton)
        frames.append(sio.LabeledFrame(images, index, [animal]))
    return sio.Labels(frames)


def train_briefly(labels_folder: Path, model: Path) -> None:
    model.parent.mkdir(exist_ok=True)
    labels_file = str(model.parent / "labels.slp")
    read_deeplabcut(labels_folder).save(labels_file)
    train(
        [labels_file],
        scale=FRAME_SCALE,
        ensure_grayscale=True,
        backbone_config=BACKBONE,
        head_configs=HEAD,
        trainer_accelerator="cpu",
        min_train_steps_per_epoch=TRAINING_STEPS,
        train_steps_per_epoch=TRAINING_STEPS,
        max_epochs=1,
        save_ckpt=True,
        ckpt_dir=str(model.parent),
        run_name=model.name,
    )


def time_prediction(video: Path, model: Path, output: Path) -> float:
    program = Path(sys.executable).with_name("sleap-nn")
    command = [program, "predict", "-i", video, "-m", model, "-o", output, "--device", "cpu"]
    began = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - began


def main() -> None:
    labels_folder, folder, video = map(Path, sys.argv[1:])
    model = folder / "model"
    if not model.exists():
        train_briefly(labels_folder, model)
    print(time_prediction(video, model, folder / "out.slp"))


if __name__ == "__main__":
    main()
