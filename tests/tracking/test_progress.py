import io
import sys
import time

from numba.core import event

from cprtrack.tracking import progress
from cprtrack.tracking.progress import Display


class Terminal(io.StringIO):
    def isatty(self):
        return True


def wait_for(text, screen):
    deadline = time.monotonic() + 60
    while text not in screen.getvalue():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_terminal_shows_the_phase_the_compiling_and_the_frames(monkeypatch):
    monkeypatch.setattr(sys, "stderr", screen := Terminal())
    monkeypatch.setattr(progress, "TICK_S", 0.01)
    with Display(progress=True).ticking() as display:
        display.announce("Learning the animal")
        wait_for("Learning the animal [00:", screen)
        with event.trigger_event("numba:compile"):
            wait_for(progress.COMPILING, screen)
        for frame in display.counting(iter("abc"), done=7, total=10):
            wait_for(f"{7 + 'abc'.index(frame)}/10", screen)
        wait_for("Finishing", screen)


def test_a_function_gets_the_shares_and_nothing_is_printed(capsys):
    told = []
    with Display(lambda *news: told.append(news)).ticking() as display:
        assert list(display.counting(iter("ab"), done=2, total=4)) == ["a", "b"]
    assert told == [("Tracking", 0.5), ("Tracking", 0.75), ("Finishing", None)]
    assert capsys.readouterr().err == ""
