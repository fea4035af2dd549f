"""One test for each private name of TensorFlow that we use."""

import gc
import re

import numpy as np
import psutil
import pytest

from nec.core.devices import CPU
from nec.graph.private import PythonOp, compiled_call
from nec.graph.session import Session
from nec.graph.tensorflow import tf
from nec.graph.variables import Table
from tests.helpers import ROOT


def test_make_callable_from_options():
    with tf.Graph().as_default(), tf.Session() as session:
        number = tf.placeholder(tf.float32, [])
        assert compiled_call(session, [number], [2 * number], [])(np.array(3, np.float32)) == [6]


def test_set_attr_keeps_an_unwritten_table_out_of_ram():
    with tf.Graph().as_default() as graph:
        Table("large", [250_000, 1000], on_cpu=True)
    before = psutil.Process().memory_info().rss
    session = Session(graph, [CPU])
    assert psutil.Process().memory_info().rss - before < 0.3e9  # of 1 GB
    session.close()


def test_py_funcs_and_eager_func():
    with tf.Graph().as_default() as graph:
        op = PythonOp(np.sort)
        ordered = op.on(tf.constant([2, 1, 3]), tf.int32, "sort")
    assert Session(graph, [CPU]).function([], [ordered])()[0].tolist() == [1, 2, 3]


def test_no_other_module_of_the_graph_uses_a_private_name():
    private = re.compile(r"(?<!self)\._(?!fields)[a-z]")
    assert [path.name for path in (ROOT / "nec/graph").glob("*.py") if private.search(path.read_text())] == [
        "private.py"
    ]


def test_ref_gathers_rows_with_a_single_op():
    with tf.Graph().as_default() as graph:
        table, rows = Table("table", [4], on_cpu=False), tf.constant([2, 0])
        before = len(graph.get_operations())
        gathered = table.gather(rows)
        assert len(graph.get_operations()) == before + 1
    session = Session(graph, [CPU])
    table.bind(session)
    table.write([0, 2], [5.0, 7.0])
    assert session.function([], [gathered])()[0].tolist() == [7, 5]


@pytest.mark.parametrize("device", [CPU, "/cpu:1"])
def test_a_table_and_the_graph_see_each_others_writes(device):
    with tf.Graph().as_default() as graph, tf.device(device):
        table = Table("table", [4], on_cpu=True)
        gathered, scattered = table.gather([0, 2]), table.scatter([2], [9.0])
    session = Session(graph, {CPU, device})
    table.bind(session)
    table.write([0, 2], [5.0, 7.0])
    assert session.function([], [gathered])()[0].tolist() == [5, 7]
    session.function([], effects=[scattered])()
    assert table.read([0, 2]).tolist() == [5, 9]


def test_a_shared_table_gives_its_ram_back_with_its_session():
    before = psutil.Process().memory_info().rss
    with tf.Graph().as_default() as graph:
        table = Table("large", [100_000, 1000], on_cpu=True)
    session = Session(graph, [CPU])
    table.bind(session)
    table.write(slice(None), 1)
    assert psutil.Process().memory_info().rss - before > 0.3e9  # of 0.4 GB
    session.close()
    del table, session, graph
    gc.collect()
    assert psutil.Process().memory_info().rss - before < 0.1e9
