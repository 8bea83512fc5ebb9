import signal
import sys
from pathlib import Path

import pytest

TCP_LISTEN = "0A"  # the state of a listening socket in /proc/net/tcp


@pytest.mark.skipif(not Path("/proc/net/tcp").exists(), reason="needs Linux")
def test_it_listens_on_loopback_only(serve):
    server, _ = serve("mouse.mp4")
    listening = []
    for line in Path("/proc/net/tcp").read_text().splitlines():
        _, local_address, _, state, *_ = line.split()
        if local_address.endswith(f":{server.port:04X}") and state == TCP_LISTEN:
            listening.append(local_address)
    assert listening == [f"0100007F:{server.port:04X}"]


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals")
@pytest.mark.slow
def test_ctrl_c_while_it_learns_ends_the_app_cleanly(serve):
    server, folder = serve("mouse.mp4")
    server.call("cohort/track")
    server.wait_for_phase("Learning the animal")
    server.process.send_signal(signal.SIGINT)
    assert server.process.wait() == 0
    server.close()
    assert server.log == []
    assert not (folder / "mouse.poses.csv").exists()
