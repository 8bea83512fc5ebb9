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

stills, folder, video = map(Path, sys.argv[1:])
if not (model := folder / "model").exists():
    folder.mkdir(exist_ok=True)
    _, names, _, *rows = csv.reader(next(stills.glob("*.csv")).read_text().splitlines())
    skeleton, images = sio.Skeleton(names[1::2]), sio.Video([str(stills.resolve() / row[0]) for row in rows])
    animals = [sio.Instance.from_numpy(np.array(row[1:], float).reshape(-1, 2), skeleton) for row in rows]
    sio.Labels([sio.LabeledFrame(images, *numbered) for numbered in enumerate([a] for a in animals)]).save(
        labels := str(folder / "labels.slp")
    )
    train(
        [labels],
        scale=0.5,
        ensure_grayscale=True,
        backbone_config={"unet": {"filters": 16, "filters_rate": 1.5, "max_stride": 16, "output_stride": 4}},
        head_configs={"single_instance": {"confmaps": {"output_stride": 4}}},
        trainer_accelerator="cpu",
        min_train_steps_per_epoch=2,
        train_steps_per_epoch=2,
        max_epochs=1,
        save_ckpt=True,
        ckpt_dir=str(folder),
        run_name=model.name,
    )
began, program = time.perf_counter(), Path(sys.executable).with_name("sleap-nn")
words = ["predict", "-i", video, "-m", model, "-o", folder / "out.slp", "--device", "cpu"]
subprocess.run([program, *words], check=True, capture_output=True)
print(time.perf_counter() - began)
