"""Whole commands on real recordings, beside decoding alone and a centroid loop. Keep the machine idle."""

from pathlib import Path

import av
from common import Options, print_row, real_data, repeat_video, run_parts, time_command, time_yardstick

OPEN_FIELD = "openfield/video.mp4"
FISH = ("--species", "fish")
CAMERA_FPS = 30
CAMERA_ENCODING = {"crf": "23", "preset": "veryfast", "g": "60"}
HEADINGS = ("", "frames/s", "CPU / decoding", "wall / decoding", "centroid loop / ours, wall")


def mouse(options: Options) -> None:
    """the open field, as it is published and as a camera would encode it"""
    video = real_data(options, OPEN_FIELD)
    model = options.out / "mouse.npz"
    time_command("train", real_data(options, "openfield"), "-o", model)
    print_row(*HEADINGS)
    print_pace(options, "one mouse, dear to decode", video, 10, "--model", model)
    plain_video = as_a_camera_encodes(video, options.out / "plain.mp4")
    print_pace(options, "one mouse, as a camera encodes it", plain_video, 20)


def groups(options: Options) -> None:
    """two groups and a plate, with no labels"""
    eight = real_data(options, "groups/eight-adults/video.mp4")
    school = real_data(options, "school/video.mp4")
    plate = real_data(options, "plate/video.mp4")
    print_row(*HEADINGS)
    print_pace(options, "8 fish", eight, 10, *FISH, "--animals", 8)
    print_pace(options, "99 fish", school, 4, *FISH, "--animals", 99)
    print_pace(options, "48 wells", plate, 3, *FISH, "--wells", "6x8:191,79,1063,850")


def print_pace(options: Options, name: str, video: Path, copies: int, *settings: object) -> None:
    """A first run compiles and learns. The timed one has its model, and copies of the video end to end."""
    first = options.out / f"{name}.csv"
    time_command("track", video, *settings, "-o", first)
    learned_model = first.with_suffix(".model.npz")
    if learned_model.exists():
        settings += ("--model", learned_model)

    long_video = repeat_video(video, options.out / "long.mp4", copies)
    decoding = time_yardstick("decode", long_video)
    ours = time_command("track", long_video, *settings, "-o", options.out / "long.csv")
    centroid = time_yardstick("centroid", long_video)
    with av.open(long_video) as container:
        frames_per_s = round(container.streams.video[0].frames / ours.wall_s)
    wall_ratio, cpu_ratio = ours.ratios_to(decoding)
    print_row(name, frames_per_s, cpu_ratio, wall_ratio, centroid.wall_s / ours.wall_s)


def as_a_camera_encodes(video: Path, path: Path) -> Path:
    with av.open(video) as source, av.open(path, "w") as copy:
        stream = copy.add_stream("libx264", CAMERA_FPS, options=CAMERA_ENCODING)
        decoder = source.streams.video[0].codec_context
        stream.codec_context.width = decoder.width
        stream.codec_context.height = decoder.height
        for frame in source.decode(video=0):
            # A new frame has no time or type, so the encoder chooses both.
            fresh = av.VideoFrame.from_ndarray(frame.to_ndarray(format="yuv420p"), format="yuv420p")
            copy.mux(stream.encode(fresh))
        copy.mux(stream.encode())
    return path


if __name__ == "__main__":
    run_parts(__doc__, mouse, groups)
