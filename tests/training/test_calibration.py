import threading

from support import TINY

from cprtrack.simulate import Scenario, Simulation
from cprtrack.training import calibration
from cprtrack.training.examples import from_labels
from cprtrack.training.fit_cpr import fit


def test_with_one_thread_allowed_both_models_are_trained_on_the_callers(monkeypatch):
    threads = []

    def recorded_fit(*arguments, **keywords):
        threads.append(threading.current_thread())
        return fit(*arguments, **keywords)

    monkeypatch.setattr(calibration, "fit", recorded_fit)
    monkeypatch.setenv("CPRTRACK_THREADS", "1")
    examples = from_labels(Simulation(Scenario(seconds=5, seed=7)).labels(10, points=False))
    calibration.train_model(examples, TINY)
    assert threads == [threading.current_thread()] * 2
