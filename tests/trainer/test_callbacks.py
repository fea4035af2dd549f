import numpy as np
import pytest

import nec
from tests.helpers import TOY, board_scalars, lines, outcome, train

OPTIONS = {"steps": 600, "EVAL_INTERVAL": 200, "EVAL_EPISODES": 2, "LEARNING_START_STEP": 100}


@pytest.mark.parametrize("kind, env", [("game", TOY + "Global-v0"), ("evaluation", "CartPole-v1")])
def test_a_run_that_a_callback_stopped_resumes_to_the_same_bytes(kind, env):
    events = []

    def stop(event):
        events.append(event)
        np.random.random()
        return event.kind == kind and event.step >= 200

    nec.train(env, outdir="alone", **OPTIONS)
    run = nec.train(env, outdir="stopped", callbacks=[stop, lambda event: 1], **OPTIONS)
    logged = [
        (name, line["step"], line["reward"])
        for name, file in (("game", "train.json"), ("evaluation", "evaluation.json"))
        for line in lines(run / file)
    ]
    assert sorted(events) == sorted(logged) and 200 <= events[-1].step < 220
    nec.train(env, resume=run)
    assert outcome("stopped") == outcome("alone")


def test_stop_at_saves_and_exits_with_0_at_the_first_evaluation_that_reaches_it():
    start = ["--env", TOY + "Counter-v0", "--steps", 500]
    assert train(*start, "--stop-at", 15, "--outdir", "run", EVAL_INTERVAL=100) == 0
    assert [line["step"] for line in lines("results/run/evaluation.json")] == [100]
    assert train(*start, "--stop-at", 15.5, "--resume", "run") == 0
    assert lines("results/run/evaluation.json")[-1]["step"] == 500
    assert train("--stop-at", 1, EVAL_EPISODES=0) == train("--stop-at", "soon") == 2
    with pytest.raises(nec.UserError, match="list of functions"):
        nec.train(callbacks=print)


def test_tensorboard_gets_lengths_predictions_and_keys():
    nec.train(TOY + "Counter-v0", steps=100, outdir="run", GAMMA=0.5, EVAL_EPISODES=1)
    assert {value for _, value in board_scalars("logs/run", "length")} == {5}
    (metrics,) = lines("results/run/metrics.json")
    returns = [sum(0.5**lag * reward for lag, reward in enumerate(range(first, 6))) for first in range(1, 6)]
    assert metrics["real_return"] == pytest.approx(np.mean(returns))
    assert 0 < metrics["predicted_value"] < max(returns)
    keys, described = (
        np.fromfile("logs/run/keys.bytes", "<f4").reshape(-1, 16),
        np.loadtxt("logs/run/keys.tsv", skiprows=1),
    )
    entries = nec.load("run", TOY + "Counter-v0").memory.entries(0)
    assert (keys[: len(entries.keys)] == entries.keys).all()
    assert described[: len(entries.keys), 0] == pytest.approx(entries.values, rel=1e-5)
