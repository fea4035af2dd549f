"""Real processes, and real Ray."""

import contextlib
import ipaddress
import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from benchmarks.loopback import two_nodes
from nec import RunError
from nec.cli import main
from nec.parallel.process import ProcessWorker
from tests.helpers import TOY, board_scalars, command, flags, lines, outcome, tiny, train

SHORT = {"LEARNING_START_STEP": 60, "EVAL_EPISODES": 1, "CHECKPOINT_INTERVAL": 200}


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def are_gone(processes):
    def is_gone(process):
        with contextlib.suppress(psutil.NoSuchProcess):
            return process.status() == psutil.STATUS_ZOMBIE
        return True

    return all(map(is_gone, processes))


@contextlib.contextmanager
def running(name, *arguments):
    """A run that has logged a game, and the numbers of its workers' processes."""
    words, options = command("train", "--outdir", name, *arguments)
    with open(f"{name}.log", "w") as log, subprocess.Popen(words, stdout=log, stderr=log, **options) as process:
        try:
            games = Path("results", name, "train.json")
            wait_until(lambda: process.poll() is not None or (games.exists() and games.stat().st_size))
            output = Path(f"{name}.log").read_text()
            assert process.poll() is None, output
            yield process, [int(number) for number in re.findall(r"as process (\d+)", output)]
        finally:
            process.kill()


def test_environments_in_processes_give_the_same_bytes_even_if_one_is_killed():
    start = ["--envs", 3, "--steps", 1500, *flags(**SHORT)]
    assert train(*start, "--outdir", "local") == 0
    with running("spread", *start, "--set", "ENV_PROCESSES=2") as (process, workers):
        os.kill(workers[1], signal.SIGKILL)
        assert process.wait(120) == 0
    assert "collector 1 died. Starting another." in Path("spread.log").read_text()
    assert outcome("spread") == outcome("local")
    assert train("--resume", "spread", "--steps", 1600) == train("--resume", "local", "--steps", 1600) == 0
    assert outcome("spread") == outcome("local")


def test_an_error_in_a_worker_is_reported_and_not_retried(capsys):
    assert train("--env", TOY + "Faulty_raise-v0", "--outdir", "run", ENV_PROCESSES=1) == 1
    assert capsys.readouterr().err.splitlines() == [
        "error: the run failed: at step 30, the environment's step() failed: ZeroDivisionError('broken physics')"
    ]
    assert not [child for child in psutil.Process().children() if "nec.parallel.process" in " ".join(child.cmdline())]


def test_a_worker_that_hangs_is_given_up():
    with contextlib.closing(ProcessWorker("the sleeper", lambda: time, timeout=0.2)) as worker:
        worker.ask("sleep", 1000)
        with pytest.raises(RunError, match="the sleeper did not answer within WORKER_TIMEOUT"):
            worker.answer()


def test_a_local_ray_listens_on_loopback_only_gives_the_same_bytes_and_dies_with_the_run():
    start = ["--envs", 3, *flags(**SHORT)]
    with running("remote", *start, "--col-workers", 2, "--steps", "1e6") as (process, workers):
        family = psutil.Process(process.pid).children(recursive=True)
        assert set(workers) <= {member.pid for member in family} and len(workers) == 2
        assert {psutil.Process(worker).nice() for worker in workers} == {psutil.Process().nice()}
        pids = {process.pid, *(member.pid for member in family)}
        sockets = [each for each in psutil.net_connections("tcp") if each.pid in pids]
        addresses = {ipaddress.ip_address(each.laddr.ip.replace("::ffff:", "")) for each in sockets}
        assert addresses and all(address.is_loopback for address in addresses)
        wait_until(lambda: lines("results/remote/train.json")[-1]["step"] > 300)
        process.kill()
        wait_until(lambda: are_gone(family), 60)
    steps = lines("results/remote/train.json")[-1]["step"]
    assert train(*start, "--outdir", "local", "--steps", steps) == 0
    assert lines("results/remote/train.json") == lines("results/local/train.json")


def test_without_ray_the_message_names_the_extra(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "ray", None)
    monkeypatch.delitem(sys.modules, "nec.parallel.cluster")
    monkeypatch.delattr("nec.parallel.cluster")
    assert train("--col-workers", 1) == 2
    assert 'pip install ".[ray]"' in capsys.readouterr().err and not os.listdir()


@pytest.mark.skipif(
    sys.version_info < (3, 8), reason="a cluster listens on every interface, and that Ray has no tokens"
)
@pytest.mark.one_stack
def test_a_two_node_cluster_trains_through_deaths_and_runs_a_sweep(capsys):
    start = ["--agent", "ppo", "--col-workers", 1, "--grad-workers", 1, "--steps", 2800, *flags(**tiny("ppo", **SHORT))]
    with two_nodes(cpus_each=1) as address:
        assert train(*start, "--cluster", address, "--set", "GRAD_WORKER_RESOURCES={'num_gpus':9}") == 2
        assert "reserve 2 CPUs and 9 GPUs, but Ray has 2 CPUs" in capsys.readouterr().err
        assert train(*start[:4], "--cluster", address, "--set", "COL_WORKER_RESOURCES={'num_cpus':2}") == 2
        assert "no node has room left for a worker of 2 CPUs" in capsys.readouterr().err
        with running("troubled", *start, "--cluster", address) as (process, workers):
            for worker in workers:
                os.kill(worker, signal.SIGKILL)
            assert process.wait(300) == 0
        output = Path("troubled.log").read_text()
        assert "2 nodes with 2 CPUs" in output and output.count("Starting another") == 2
        assert lines("results/troubled/metrics.json")[-1]["updates"] == 40 * 4

        sweep = ["sweep", "--agent", "mfec", "--outdir", "far", "--cluster", address]
        for runs in (["--seeds", "2", "--steps", "200"], ["--seed", "1", "--steps", "400"]):
            assert main([*sweep, *runs, *flags(EVAL_EPISODES=1, EVAL_INTERVAL=200)]) == 0
    assert (
        train("--agent", "mfec", "--seed", 1, "--steps", 400, "--outdir", "near", EVAL_EPISODES=1, EVAL_INTERVAL=200)
        == 0
    )
    name = "far/CartPole-v1_mfec_seed1"
    assert outcome(name) == outcome("near")
    assert board_scalars(f"logs/{name}", "reward") == board_scalars("logs/near", "reward")
    assert json.loads(Path("results", name, "run.json").read_text())["logdir"] == f"../../../logs/{name}"
    assert "Resuming from step 200" in Path(f"results/{name}.log").read_text()
    assert train("--col-workers", 1, "--cluster", address) == 2
    assert "no Ray cluster answers" in capsys.readouterr().err
