"""Turns traces of graph calls into a Chrome trace and into times per part of the graph."""

from __future__ import annotations

import re
from collections import defaultdict
from typing import Any, Sequence

from nec.graph.tensorflow import Timeline, tf

# The first pattern that matches the start of an op's name gives its part.
_PARTS = (
    ("encoder/", "encoder"),
    ("gradients/encoder/", "encoder gradient"),
    ("search/|dnd/lookup/(index|exact)_search", "lookup: search"),
    ("dnd/lookup/", "lookup: gather"),
    ("kernel/", "kernel"),
    ("gradients/kernel/", "kernel gradient"),
    ("dnd/learn/", "steps of keys and values"),
    (r"dnd/\w+_rows/", "reading and writing rows"),
    ("(optimizer|clip)/", "optimizer"),
    ("head/", "head"),
    ("act/", "acting"),
    ("learn/", "losses"),
    (r"gradients(_\d+)?/learn/", "gradients"),
)


def chrome_trace(traces: Sequence[tf.RunMetadata]) -> str:
    merged = tf.RunMetadata().step_stats
    by_device: dict[str, Any] = {}
    for trace in traces:
        for stats in trace.step_stats.dev_stats:
            if stats.device not in by_device:
                by_device[stats.device] = merged.dev_stats.add(device=stats.device)
            by_device[stats.device].node_stats.extend(stats.node_stats)
    return Timeline(merged).generate_chrome_trace_format(show_dataflow=False)


def seconds_by_part(traces: Sequence[tf.RunMetadata]) -> dict[str, float]:
    """Time in ops, with all memories counted together."""
    seconds: dict[str, float] = defaultdict(float)
    for trace in traces:
        for stats in trace.step_stats.dev_stats:
            for node in stats.node_stats:
                seconds[_part(node.node_name)] += node.all_end_rel_micros / 1e6
    return dict(seconds)


def _part(op_name: str) -> str:
    name = re.sub(r"dnd\d+", "dnd", op_name)
    return next((part for prefix, part in _PARTS if re.match(prefix, name)), "other")
