"""Each test builds a tiny package, and runs its kernels in new processes that share a cache."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import cprtrack
from cprtrack._util import compiling

MAIN = """
from cprtrack._util.compiling import kernel
from tiny.callee import double

@kernel
def compute(value):
    return double(value)
"""
CALLEE = """
from cprtrack._util.compiling import helper
from tiny.constants import OFFSET

@helper
def double(value):
    return 2 * value + OFFSET
"""
LONE_KERNEL = """
from cprtrack._util.compiling import kernel

@kernel
def compute(value):
    return value + 1
"""
REPORT = """
import json
result = compute(10)
print(json.dumps({"result": result, "cached": bool(compute.stats.cache_hits)}))
"""


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


def run(folder, code="from tiny.main import compute"):
    """Run `code` as a script in `folder`, and report on a call of its kernel `compute`."""
    write(folder, {"script.py": code + REPORT})
    environment = os.environ | {
        "PYTHONPATH": str(Path(cprtrack.__file__).parents[1]),
        "PYTHONDONTWRITEBYTECODE": "1",  # Python's own cache misses an edit within the same second
        "NUMBA_CACHE_DIR": str(folder / "cache"),
        "NUMBA_DISABLE_JIT": "0",
    }
    command = [sys.executable, "script.py"]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.fixture
def project(tmp_path):
    files = {"__init__.py": "", "main.py": MAIN, "callee.py": CALLEE, "constants.py": "OFFSET = 1"}
    write(tmp_path / "tiny", files)
    return tmp_path


@pytest.mark.slow
def test_the_cache_lasts_until_an_imported_file_changes(project):
    assert run(project) == {"result": 21, "cached": False}
    write(project, {"tiny/unrelated.py": "OFFSET = 5"})
    assert run(project) == {"result": 21, "cached": True}
    write(project, {"tiny/callee.py": CALLEE.replace("2 *", "3 *")})
    assert run(project) == {"result": 31, "cached": False}
    write(project, {"tiny/constants.py": "OFFSET = 2"})
    assert run(project) == {"result": 32, "cached": False}
    assert run(project) == {"result": 32, "cached": True}


@pytest.mark.slow
def test_an_edit_to_cprtrack_reaches_a_kernel_in_another_package(project):
    original = Path(cprtrack.__file__).parent
    shutil.copytree(original, project / "cprtrack", ignore=shutil.ignore_patterns("__pycache__"))
    write(
        project, {"tiny/constants.py": "from cprtrack.extra import OFFSET", "cprtrack/extra.py": "OFFSET = 1"}
    )
    assert run(project)["result"] == 21
    write(project, {"cprtrack/extra.py": "OFFSET = 2"})
    assert run(project)["result"] == 22


@pytest.mark.slow
def test_renaming_the_record_that_a_kernel_takes_does_not_break_its_cache(tmp_path):
    main = f"""{LONE_KERNEL.replace("value + 1", "value.count")}
from typing import NamedTuple

class Before(NamedTuple):
    count: int

def call(value):
    return compute(Before(value))

call.stats = compute.stats
"""
    write(tmp_path, {"tiny/__init__.py": main})
    assert run(tmp_path, "from tiny import call as compute")["result"] == 10
    write(tmp_path, {"tiny/__init__.py": main.replace("Before", "After")})
    assert run(tmp_path, "from tiny import call as compute") == {"result": 10, "cached": False}


def test_a_kernel_in_a_script_works(tmp_path):
    assert run(tmp_path, LONE_KERNEL) == {"result": 11, "cached": False}


def test_a_kernel_in_a_zipped_package_works(project):
    shutil.make_archive(project / "zipped", "zip", project, "tiny")
    shutil.rmtree(project / "tiny")
    code = "import sys; sys.path.append('zipped.zip'); from tiny.main import compute"
    assert run(project, code)["result"] == 21


@pytest.mark.parametrize("filename", ["<stdin>", "<ipython-input-1-abc>", "/nowhere/ipykernel_1/2.py"])
def test_a_kernel_with_no_file_works(filename):
    namespace = {"__name__": "__main__"}
    exec(compile(LONE_KERNEL, filename, "exec"), namespace)
    assert namespace["compute"](10) == 11


def test_a_kernel_in_a_test_file_works():
    @compiling.kernel
    def total(values):
        return values.sum()

    assert total(np.arange(4)) == 6


@pytest.mark.parametrize(
    ("statement", "imported"),
    [
        ("from tiny.other import VALUE", "other.py"),
        ("from tiny import other", "other.py"),
        ("from tiny import (\n    unrelated,  # (a comment)\n    other as renamed,\n)", "other.py"),
        ("from tiny import (\r\n    other,\r\n)", "other.py"),
        ("from tiny import unrelated, \\\n    other", "other.py"),
        ("import os, tiny.other as other", "other.py"),
        ("try:\n    from tiny.other import VALUE\nfinally:\n    pass", "other.py"),
        ("from tiny import VALUE", "__init__.py"),
        ("from tiny.inner import VALUE", "inner/__init__.py"),
        ("from . import sibling", "inner/sibling.py"),
        ("from .sibling import VALUE", "inner/sibling.py"),
        ("from ..other import VALUE", "other.py"),
    ],
)
def test_every_form_of_import_is_followed(tmp_path, statement, imported):
    digests = []
    for value in (1, 1, 2):
        package = tmp_path / str(len(digests)) / "tiny"  # a new folder, since each file is read only once
        circular_import = "import tiny.inner.main"
        write(package, {"inner/main.py": statement, imported: f"{circular_import}\nVALUE = {value}"})
        digests.append(compiling._source_digest(package / "inner" / "main.py", package))
    assert digests[0] == digests[1] != digests[2]


def test_two_processes_that_compile_at_once_do_not_take_each_others_code(tmp_path, monkeypatch):
    first, second, later = (compiling._CacheFile(str(tmp_path), "kernel", b"stamp") for _ in range(3))
    new_key = (("float32",), "a new processor", "code")
    old_key = (("float32",), "an old processor", "code")
    first.save(new_key, "for the new one")
    index_of_first = first._load_index()
    monkeypatch.setattr(second, "_load_index", dict)  # it looked before the first had saved
    second.save(old_key, "for the old one")
    first._save_index(index_of_first)  # and the first was the last to write the index
    assert later.load(new_key) == "for the new one"
    assert later.load(old_key) is None
