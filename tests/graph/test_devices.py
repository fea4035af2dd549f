import json
import re
from pathlib import Path

import numpy as np
import pytest

import nec
from nec.core.devices import place
from nec.core.experience import Spec
from nec.episodic.additions.emphasis import Emphasis
from nec.episodic.additions.leave_one_out import LeaveOneOut
from nec.episodic.additions.reward_range import RewardRange
from nec.episodic.assemble import make_network, make_optimizer
from nec.graph import session, variables
from nec.graph.private import CAN_SHARE, compiled_call
from nec.graph.session import Session
from nec.graph.tensorflow import tf
from tests.helpers import outcome, run_python, train

QUICK = {"LEARNING_START_STEP": 100, "EVAL_EPISODES": 0, "N_STEP": 5}


@pytest.mark.parametrize(
    "devices, gpu, gpu_count, encoder, memories",
    [
        (["auto"], None, 0, "/cpu:0", "/cpu:0 /cpu:0 /cpu:0"),
        (["auto"], None, 2, "/gpu:0", "/gpu:0 /gpu:1 /gpu:0"),
        (["auto"], 1, 2, "/gpu:1", "/gpu:1 /gpu:1 /gpu:1"),
        (["auto"], -1, 2, "/cpu:0", "/cpu:0 /cpu:0 /cpu:0"),
        (["/cpu:1", "/device:GPU:0"], None, 1, "/gpu:0", "/cpu:1 /gpu:0 /cpu:1"),
    ],
)
def test_placement(devices, gpu, gpu_count, encoder, memories):
    placement = place(devices, 3, gpu, gpu_count)
    assert (placement.encoder, " ".join(placement.memories)) == (encoder, memories)


@pytest.mark.parametrize("search, op", [("auto", "index_search"), ("exact", "exact_search")])
def test_the_timeline_shows_each_lookup_on_its_memorys_device(search, op, capsys):
    constants = {**QUICK, "DEVICES": "/cpu:1,/cpu:2", "DND_SEARCH": search, "DND_LR": 0.01}
    assert train("--env", "Acrobot-v1", "--steps", 300, "--outdir", "run", "--profile", **constants) == 0
    events = json.loads(Path("results/run/timeline.json").read_text())["traceEvents"]
    devices = {event["pid"]: event["args"]["name"] for event in events if event["name"] == "process_name"}
    ops = [(event["args"]["name"], devices[event["pid"]]) for event in events if event.get("cat") == "Op"]
    for action, device in enumerate(["CPU:1", "CPU:2", "CPU:1"]):
        own = [(name, where) for name, where in ops if re.fullmatch(rf"(gradients/)?dnd{action}/[\w/]+", name)]
        own = [(name, where) for name, where in own if not re.search(r"/_\d+$", name)]  # copies between devices
        assert all(device in where for _, where in own)
        for part in (f"lookup/{op}", "lookup/Gather", "learn/", "keys"):
            assert any(name.startswith(f"dnd{action}/{part}") for name, _ in own)
    assert json.loads(Path("results/run/run.json").read_text())["devices"]["dnd1"] == "/cpu:2"
    assert re.search(r"Time per stage.*lookup: search", capsys.readouterr().out, re.DOTALL)


def test_nothing_is_traced_without_profile(monkeypatch):
    monkeypatch.setattr(Session, "_run_traced", lambda *_: pytest.fail("traced"))
    assert train("--steps", 300, "--outdir", "run", **QUICK) == 0
    assert not Path("results/run/timeline.json").exists()


def has_gpu_kernel(op):
    from tensorflow.python.framework.kernels import get_registered_kernels_for_op

    return any(
        kernel.device_type in ("GPU", "DEFAULT")
        and all(op.node_def.attr[rule.name].type in rule.allowed_values.list.type for rule in kernel.constraint)
        for kernel in get_registered_kernels_for_op(op.type).kernel
    )


@pytest.mark.parametrize("agent, preset", [("nec", None), ("nec", "paper"), ("mfec", None)])
@pytest.mark.parametrize("spec", [Spec((4,), "float32", 1, 2), Spec((84, 84, 1), "uint8", 4, 2)])
def test_every_op_on_the_gpu_path_has_a_gpu_kernel(agent, preset, spec):
    constants = nec.default_constants(spec, agent, preset)
    network = make_network(spec, constants, place(["auto"], 2, None, gpu_count=2), np.random.default_rng(0))
    additions = [
        LeaveOneOut(network.memories, None, is_on=True, reach=constants.LEAVE_OUT_STEPS),
        RewardRange(None, (0.1, 100)),
        *([Emphasis(network, None, 0)] if network.encoder.learns_emphasis else []),
    ]
    network.build(make_optimizer(constants), constants.GRAD_CLIPPING, additions)
    ops = [op for op in network.graph.get_operations() if "gpu" in op.device.lower()]
    assert {"TopKV2", "ScatterUpdate"} <= {op.type for op in ops}
    assert not [op for op in network.graph.get_operations() if op.name.endswith("index_search")]
    assert [(op.name, op.type) for op in ops if not has_gpu_kernel(op)] == []


def test_a_gpu_may_not_round_the_products_of_an_exact_search():
    assert not getattr(tf.config.experimental, "tensor_float_32_execution_enabled", bool)()


@pytest.mark.skipif(not CAN_SHARE, reason="beside a GPU, 1.15 needs functions for each memory")
def test_more_actions_need_no_more_functions_of_the_graph(monkeypatch):
    """TensorFlow copies the whole graph for each."""
    made = []
    monkeypatch.setattr(session, "compiled_call", lambda *given: made.append(1) or compiled_call(*given))

    def functions(actions):
        made.clear()
        nec.train("nec/Dials-v0", steps=400, ENV_KWARGS={"sizes": [actions]}, **QUICK)
        return len(made)

    assert 0 < functions(2) == functions(12)


@pytest.mark.parametrize("search", ["auto", "exact"])
def test_rows_that_go_through_ops_as_on_a_gpu_give_the_same_run(search, monkeypatch):
    constants = {**QUICK, "DND_SEARCH": search, "DND_LR": 0.01}
    assert train("--steps", 300, "--outdir", "shared", **constants) == 0
    monkeypatch.setattr(variables, "CAN_SHARE", False)
    assert train("--steps", 200, "--outdir", "ops", **constants) == 0
    assert train("--steps", 300, "--resume", "ops") == 0
    assert outcome("ops") == outcome("shared")


def test_keras_is_loaded_only_when_it_is_asked_for():
    code = "import sys, nec.graph.tensorflow; print('keras' in sys.modules); from tensorflow.keras.layers import Dense"
    done = run_python(code)
    assert (done.stdout, done.returncode) == ("False\n", 0)
