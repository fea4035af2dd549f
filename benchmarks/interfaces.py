"""What users call, each beside its floor or its peer: `python -m benchmarks.interfaces [PART ...]`.

The two take turns, and are timed by the clock, so the machine must be quiet.
"""

from __future__ import annotations

import argparse
import contextlib
import io
import os
import tempfile
import time
from typing import Any, Callable

from benchmarks.common import ROOT, provenance, publish_rows
from nec.cli import limit_threads


def _seconds(job: Callable[[], Any]) -> float:
    began = time.perf_counter()
    job()
    return round(time.perf_counter() - began, 5)


def _timed(pair: Any) -> dict[str, Any]:
    ours, peer = zip(*[(_seconds(pair.ours), _seconds(pair.peer)) for _ in range(pair.turns)])
    return {"ratio": round(sum(ours) / sum(peer), 2), "peer": pair.peer_name, "seconds": ours, "peer_seconds": peer}


def main() -> None:
    limit_threads()
    from benchmarks.interface_pairs import PARTS  # only now, since it loads NumPy

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=f"any of {', '.join(PARTS)}")
    parts, origin = parser.parse_args().parts, provenance()
    for part in parts:
        with tempfile.TemporaryDirectory() as scratch, contextlib.redirect_stdout(io.StringIO()):
            os.chdir(scratch)
            rows = {pair.name: {**_timed(pair), "part": part, **origin} for pair in PARTS[part]()}
            os.chdir(ROOT)
        publish_rows("interfaces", rows)


if __name__ == "__main__":
    main()
