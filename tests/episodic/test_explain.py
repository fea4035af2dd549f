from pathlib import Path

import imageio_ffmpeg
import numpy as np
import pytest

import nec
from tests.helpers import EPISODIC_AGENTS, ROOT, TOY, lines, train


@pytest.mark.parametrize("agent", EPISODIC_AGENTS)
@pytest.mark.parametrize("env", ["CartPole-v1", TOY + "Counter-v0", TOY + "Cue_colour-v0"])
def test_the_chosen_actions_value_is_rebuilt_from_the_explanation(agent, env, capsys):
    assert train("--agent", agent, "--env", env, "--steps", 300, "--outdir", "run", EVAL_EPISODES=1) == 0
    assert train("--demo", "--explain", "--load", "run", "--env", env) == 0
    decisions = lines("results/run/demo/300_0_explained.jsonl")
    assert f" in {len(decisions)} steps" in capsys.readouterr().out
    for decision in decisions:
        weights, values = (np.array([memory[name] for memory in decision["memories"]]) for name in ("weight", "value"))
        assert weights @ values == pytest.approx(decision["values"][decision["action"]], rel=1e-4)
        assert weights.sum() == pytest.approx(1)
        assert sorted(weights, reverse=True) == weights.tolist()
    details, *frames = imageio_ffmpeg.read_frames("results/run/demo/300_0_explained.mp4")
    assert (details["size"], len(frames)) == ((1200, 640), len(decisions))


def test_memories_show_what_was_seen_and_when_or_that_it_is_no_longer_kept():
    nec.train(TOY + "Endless-v0", steps=400, outdir="run", REPLAY_BUFFER_SIZE=200, EVAL_EPISODES=0, DND_P=400)
    policy = nec.load("run", TOY + "Endless-v0")
    policy.act(np.array([0.0, 200.0]))
    memories = policy.explain().memories
    assert {memory.observation is None for memory in memories} == {True, False}
    for memory in memories:
        assert (memory.observation is None) == (memory.step <= 200)
        assert memory.observation is None or memory.observation[1] == memory.step - 1


def test_the_best_weights_explain_themselves_without_a_replay():
    assert train("--steps", 200, "--outdir", "run", EVAL_EPISODES=1) == 0
    assert train("--demo", "--explain", "--load", "results/run/checkpoints/best.ckpt", "--outdir", "films") == 0
    memory = lines(Path("results/films/200_0_explained.jsonl"))[0]["memories"][0]
    assert (memory["observation_kept"], memory["observation"]) == (False, None)


def test_an_agent_without_memories_has_nothing_to_explain(capsys):
    assert train("--demo", "--explain", "--load", ROOT / "tests/format_1/ppo_tf2", "--outdir", "demo") == 2
    assert "ppo has no memories" in capsys.readouterr().err
