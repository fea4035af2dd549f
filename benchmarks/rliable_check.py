"""Our statistics over tasks beside those of the rliable package: `python -m benchmarks.rliable_check`.

That package needs an older pandas, so it gets an environment of its own.
"""

from __future__ import annotations

import functools
import json
import subprocess
import sys

import numpy as np

from benchmarks.common import ROOT, publish
from nec.study.aggregates import STATISTICS, bootstrapped, improvement, profile

PYTHON = ROOT / ".venv-rliable" / "bin" / "python"
THRESHOLDS = [0.5, 1.0, 2.0]
_THEIRS = """
import json, sys, numpy as np
from rliable import library, metrics as m
one, other, thresholds = map(np.array, json.load(sys.stdin))
functions = m.aggregate_median, m.aggregate_iqm, m.aggregate_mean, m.aggregate_optimality_gap
four = lambda x: np.array([f(x) for f in functions])
results = [
    library.get_interval_estimates({"": one}, four, reps=5000),
    library.create_performance_profile({"": one}, thresholds, reps=2000),
    library.get_interval_estimates({"": (one, other)}, m.probability_of_improvement, reps=300),
]
print(json.dumps(np.hstack([np.vstack([values[""], ends[""]]) for values, ends in results]).T.tolist()))
"""


def main() -> None:
    if not PYTHON.exists():
        subprocess.run([sys.executable, "-m", "venv", str(PYTHON.parent.parent)], check=True)
        subprocess.run([str(PYTHON), "-m", "pip", "install", "--quiet", "rliable", "pandas<3"], check=True)
    rng = np.random.default_rng(0)
    one, other = np.exp(rng.normal(size=12) + rng.normal(0, 0.5, (2, 8, 12))).round(1)  # rounded, so that some tie
    data = json.dumps([one.tolist(), other.tolist(), THRESHOLDS]).encode()
    theirs = np.array(json.loads(subprocess.check_output([str(PYTHON), "-c", _THEIRS], input=data)))
    ours = np.vstack(
        [
            *(bootstrapped(statistic, one) for statistic in STATISTICS.values()),
            np.transpose(bootstrapped(functools.partial(profile, thresholds=np.array(THRESHOLDS)), one)),
            bootstrapped(improvement, one, other),
        ]
    )
    names = [*STATISTICS, *(f"share above {each}" for each in THRESHOLDS), "improvement"]
    publish(
        "rliable_check",
        {
            "largest_difference_of_values": float(np.abs(ours - theirs)[:, 0].max()),
            "largest_difference_of_ends_in_widths": float((np.abs(ours - theirs).T[1:] / np.ptp(theirs, axis=1)).max()),
            **{name: {"ours": own.tolist(), "rliable": its.tolist()} for name, own, its in zip(names, ours, theirs)},
        },
    )


if __name__ == "__main__":
    main()
