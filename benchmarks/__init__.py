"""The scripts behind every published figure. Run them as `python -m benchmarks.NAME`."""

from nec.cli import limit_threads

limit_threads()
