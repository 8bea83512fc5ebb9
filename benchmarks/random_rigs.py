"""Track random simulated rigs with no help, and say of each whether the run was right, refused or wrong."""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

from cprtrack.evaluation.random_rigs import track_and_judge
from cprtrack.simulate.random_rig import random_rig


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int, help="the first seed")
    parser.add_argument("last", type=int, help="the last seed, which is included")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep each video and its result")
    options = parser.parse_args()

    outcomes = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        for seed in range(options.first, options.last + 1):
            rig = random_rig(seed)
            if options.keep:
                rig.save(folder / f"rig{seed}.mp4")
            verdict = track_and_judge(rig, folder / f"rig{seed}.csv")
            outcomes[verdict.outcome] += 1
            print(f"{seed:4} {verdict.outcome:8} {rig.plan} | {verdict.detail}", flush=True)
    print(", ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common()))


if __name__ == "__main__":
    main()
