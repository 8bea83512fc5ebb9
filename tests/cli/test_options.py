"""The help, and the options that several commands share."""

import subprocess
import sys

from cprtrack.pose.species import DEFAULT_SPECIES, SPECIES


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "cprtrack", "track", "--help"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert "--causal" in done.stdout
    for library in ("numba", "numpy", "cv2"):
        assert library not in done.stderr


def test_help_offers_every_species_and_names_the_default(cli):
    help_text = " ".join(cli("track", "--help").stdout.split())
    assert f"--species [{'|'.join(SPECIES)}]" in help_text
    assert f"[default: {DEFAULT_SPECIES.name}]" in help_text
