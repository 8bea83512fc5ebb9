import json
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import closing

import av
import numpy as np
import pytest
from pythonosc.osc_message import OscMessage
from support import SAMPLES, rows

import cprtrack
from cprtrack.realtime import camera
from cprtrack.realtime.closed_loop import ClosedLoop
from cprtrack.realtime.zones import ZoneEvent, Zones
from cprtrack.simulate import Scenario, Simulation
from cprtrack.sources import open_source

SIMULATION = Simulation(Scenario(seconds=4, seed=2))
EVERYWHERE = "all=rectangle:0,0,400,300"


def wait_for(condition, timeout_s=120):
    deadline = time.monotonic() + timeout_s
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_replay_is_tracked_recorded_and_sent(clip, mouse_model, tmp_path):
    updates, events, out = [], [], tmp_path / "out.csv"
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as listener:
        listener.bind(("127.0.0.1", 0))
        options = {"zones": [EVERYWHERE], "osc": str(listener.getsockname()[1]), "on_zone": events.append}
        cprtrack.live(
            clip, out, model=mouse_model, record=True, on_frame=updates.append, lead_s=0.1, **options
        )
        pose, zone = (OscMessage(listener.recv(999)) for _ in range(2))
    assert (pose.address, zone.address, zone.params) == ("/cprtrack/pose/0", "/cprtrack/zone/all/0", [1])
    assert pose.params[:2] == pytest.approx(SIMULATION.poses[0, 0, :2], abs=6)
    assert (
        [e.kind for e in events] == [r["kind"] for r in rows(tmp_path / "out.zones.csv")] == ["enter", "lost"]
    )
    cprtrack.track(tmp_path / "out.mkv", tmp_path / "again.csv", model=mouse_model)
    live, again = (
        [[float(r[k] or "nan") for k in ("frame", "time_s", "x")] for r in rows(p)]
        for p in (out, tmp_path / "again.csv")
    )
    assert (
        len(live) == 120 and np.mean((np.abs(np.subtract(live, again)) < [0.5, 0.002, 3]).all(axis=1)) > 0.8
    )
    later = np.array([SIMULATION.poses[u.poses.frame + 3, 0, :2] for u in updates[:-3]])
    ahead, now = (
        np.array(places)
        for places in zip(*((u.ahead[0, :2], u.poses.poses[0, :2]) for u in updates[:-3]), strict=True)
    )
    assert np.abs(ahead - later).mean() < 0.7 * np.abs(now - later).mean()


@pytest.mark.slow
def test_a_slow_and_failing_callback_costs_no_data(clip, mouse_model, tmp_path):
    def stumble(update):
        time.sleep(0.5)
        raise RuntimeError

    done = cprtrack.live(clip, tmp_path / "out.csv", model=mouse_model, on_frame=stumble)
    assert done.frames == 120 and done.rows["tracked"] > 100
    assert 3 < json.loads((tmp_path / "out.json").read_text())["callback_failures"] < 15


@pytest.mark.slow
def test_a_slow_tracker_takes_the_newest_frame_and_counts_the_rest(clip, mouse_model, tmp_path, monkeypatch):
    push = cprtrack.Pipeline.push
    monkeypatch.setattr(cprtrack.Pipeline, "push", lambda self, frame: time.sleep(0.1) or push(self, frame))
    latencies = []
    done = cprtrack.live(
        clip, tmp_path / "out.csv", model=mouse_model, on_frame=lambda u: latencies.append(u.latency_s)
    )
    assert [int(row["frame"]) for row in rows(tmp_path / "out.csv")] == list(range(120))
    assert 60 < done.dropped <= done.rows["absent"] and np.median(latencies) < 0.3
    assert "dropped" in {row["kind"] for row in rows(tmp_path / "out.events.csv")}


def serve(server, sessions, stop):
    """An MJPEG camera on loopback. Each session shows some frames, and then hangs up or stalls."""
    shown = 0
    for count, silence_s in sessions:
        with server.accept()[0] as connection, connection.makefile("wb", buffering=0) as file:
            connection.recv(9999)
            file.write(b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace;boundary=ffmpeg\r\n\r\n")
            container = av.open(file, "w", "mpjpeg", container_options={"flush_packets": "1"})
            stream = container.add_stream(
                "mjpeg", 30, width=400, height=300, pix_fmt="yuvj420p", bit_rate=6_000_000
            )
            for _ in range(count):
                index = abs(shown % 238 - 119)
                container.mux(stream.encode(av.VideoFrame.from_ndarray(SIMULATION.image(index), "gray")))
                shown += 1
                time.sleep(1 / 30)
            if (count, silence_s) == sessions[-1]:
                stop.set()
            time.sleep(silence_s)
    return shown


@pytest.mark.slow
def test_a_stream_that_is_cut_or_stalls_is_picked_up_again(mouse_model, tmp_path, monkeypatch):
    monkeypatch.setattr(camera, "RETRY_S", 1.2)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    stop, events = threading.Event(), []
    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(
            target=serve, args=(server, [(30, 0), (30, 2.5), (31, 0)], stop), daemon=True
        ).start()
        url = f"http://me:secret@127.0.0.1:{server.getsockname()[1]}/video"
        done = cprtrack.live(
            url, tmp_path / "out.csv", model=mouse_model, stop=stop, zones=[EVERYWHERE], on_zone=events.append
        )
    gaps = [
        float(r["end_s"]) - float(r["start_s"])
        for r in rows(tmp_path / "out.events.csv")
        if r["kind"] == "gap"
    ]
    assert len(gaps) == 2 and 1.1 < gaps[0] < 2 < gaps[1] and done.rows["tracked"] > 70
    assert [event.kind for event in events] == ["enter", "lost"] * 3
    assert "secret" not in (tmp_path / "out.json").read_text()


@pytest.mark.slow
def test_with_no_model_it_learns_while_running(tmp_path):
    stop, video, seen = threading.Event(), Simulation(Scenario(seconds=90, seed=9)), []

    def watch(update):
        seen.append(np.linalg.norm(update.poses.poses[0, :2] - video.poses[update.poses.frame, 0, :2]))
        if len(seen) == 30:
            stop.set()

    assert len(video.poses) == 2700
    done = cprtrack.live(video.save(tmp_path / "video.mp4"), tmp_path / "out.csv", on_frame=watch, stop=stop)
    assert np.median(seen) < 3 and cprtrack.load_model(done.model).point_names == ("snout", "tailbase")
    assert (
        rows(tmp_path / "out.events.csv")[0]["kind"] == "learning"
        and len(rows(tmp_path / "out.csv")) == done.frames
    )


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
@pytest.mark.slow
def test_signals_leave_readable_files(model_file, tmp_path, name, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    words = [
        sys.executable,
        "-m",
        "cprtrack",
        "live",
        SAMPLES / "mouse.mp4",
        "--model",
        model_file,
        "--record",
        "-o",
        "out.csv",
    ]
    with subprocess.Popen(
        words, cwd=tmp_path, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as process:
        wait_for(
            lambda: (tmp_path / "out.partial.csv").exists() and len(rows(tmp_path / "out.partial.csv")) > 50
        )
        process.send_signal(getattr(signal, name))
        assert "Traceback" not in (said := process.communicate()[1])
    assert sys.platform != "linux" or "No preview: there is no display" in said
    if name == "SIGKILL":
        assert len(list(open_source(tmp_path / "out.partial.mkv").frames())) > 30
    else:
        assert process.returncode == 0 and json.loads((tmp_path / "out.json").read_text())["finished"]
        assert (
            50
            < len(rows(tmp_path / "out.csv"))
            == len(list(open_source(tmp_path / "out.mkv").frames()))
            < 600
        )


def test_zones_have_hysteresis_and_outlast_a_short_dropout():
    zones, path = Zones(["a=circle:0,0,50"]), [60, 49, 52, 48, 55, np.nan, 45, 62, 52, 40, *[np.nan] * 8]
    events = [
        e for n, x in enumerate(path) for e in zones.update(n / 30, np.array([[x, 0, 0, np.log(60), 0]]))
    ]
    assert [(round(e.time_s * 30), e.kind) for e in events] == [
        (1, "enter"),
        (7, "exit"),
        (9, "enter"),
        (15, "lost"),
    ]


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals")
@pytest.mark.slow
def test_ctrl_c_while_learning_leaves_finished_files_and_a_clean_exit(tmp_path):
    words = [sys.executable, "-m", "cprtrack", "live", SAMPLES / "mouse.mp4", "--no-window", "-o", "out.csv"]
    with subprocess.Popen(words, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        assert any("Learning a mouse model" in line for line in process.stderr)
        process.send_signal(signal.SIGINT)
        said = process.stderr.read()
    assert process.returncode == 0 and "Waiting for learning to end" in said
    assert len(rows(tmp_path / "out.csv")) >= 150


@pytest.mark.slow
def test_no_learning_thread_outlives_a_run(tmp_path):
    video = Simulation(Scenario(seconds=5.5, seed=9)).save(tmp_path / "video.mp4")
    before = set(threading.enumerate())
    cprtrack.live(video, tmp_path / "out.csv")
    assert not [thread for thread in set(threading.enumerate()) - before if thread.daemon]


@pytest.mark.slow
def test_a_killed_night_survives_the_next(clip, model_file, tmp_path):
    words = [sys.executable, "-m", "cprtrack", "live", SAMPLES / "mouse.mp4", "--model", model_file]
    out, partial = tmp_path / "night.csv", tmp_path / "night.partial.csv"
    with subprocess.Popen([*words, "--no-window", "--record", "-o", out]) as process:
        wait_for(lambda: partial.exists() and len(rows(partial)) > 50)
        process.kill()
    night = partial.read_bytes(), (tmp_path / "night.partial.mkv").read_bytes()
    for again in (cprtrack.live, cprtrack.track):
        with pytest.raises(cprtrack.InputError, match="an earlier run that did not finish"):
            again(SAMPLES / "mouse.mp4", out, model=model_file)
    cprtrack.live(clip, out, model=model_file, record=True, overwrite=True)
    kept = tmp_path / "night.stopped-1.partial.csv", tmp_path / "night.stopped-1.partial.mkv"
    assert (kept[0].read_bytes(), kept[1].read_bytes()) == night
    assert cprtrack.load(kept[0]).video == kept[1] and len(cprtrack.load(kept[0]).frames) >= 50
    assert cprtrack.load(out).video == tmp_path / "night.mkv" and len(rows(out)) == 120


def test_osc_to_a_name_goes_out_as_ipv4(monkeypatch):
    resolve = socket.getaddrinfo

    def ipv6_first(host, port, *more, **options):
        hosts = ("::1", "127.0.0.1") if host == "localhost" else (host,)
        return [entry for own in hosts for entry in resolve(own, port, *more, **options)]

    monkeypatch.setattr(socket, "getaddrinfo", ipv6_first)
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as listener:
        listener.bind(("127.0.0.1", 0))
        listener.settimeout(5)
        with closing(ClosedLoop(None, None, f"localhost:{listener.getsockname()[1]}")) as loop:
            loop.zone(ZoneEvent(0.0, "nest", 0, "enter"))
        assert OscMessage(listener.recv(999)).address == "/cprtrack/zone/nest/0"
