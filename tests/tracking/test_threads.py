import pytest

import cprtrack
from cprtrack._util.threads import THREADS_VARIABLE


@pytest.mark.parametrize("has_model", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_one_thread_and_two_give_the_same_csv(has_model, clip, model_file, tmp_path, monkeypatch):
    for threads in "12":
        monkeypatch.setenv(THREADS_VARIABLE, threads)
        cprtrack.track(clip, tmp_path / f"{threads}.csv", model=model_file if has_model else None)
    assert (tmp_path / "1.csv").read_bytes() == (tmp_path / "2.csv").read_bytes()
