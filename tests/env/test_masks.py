import numpy as np
import pytest

import nec
from nec.core.experience import LEGAL, Transition
from nec.env.libraries import gym
from nec.episodic.additions.refresh import Refresh
from nec.episodic.memory.dnd import Entries
from tests.episodic.test_agent import addition
from tests.helpers import TOY, lines, outcome, tiny, train
from tests.toy_envs import Doors

EARLY = {"LEARNING_START_STEP": 60, "EVAL_EPISODES": 3, "EVAL_EPSILON": 0.5, "EXPLORATION_DURATION": 200}


@pytest.mark.parametrize(
    "agent, source",
    [("nec", "info"), ("nec", "member"), ("nec", "method"), ("mfec", "info"), ("ppo", "member"), ("dqn", "method")],
)
def test_no_illegal_action_is_ever_taken(agent, source):
    run = nec.train(Doors(source), agent=agent, steps=400, envs=2, **tiny(agent, **EARLY, LOOP_VISITS=1))
    policy = nec.load(run, Doors(source))
    for seed in range(20):
        observation, _ = policy.env.reset(seed=seed)
        policy.env.step(policy.act(observation))  # which raises for an illegal action
    observation = policy.env.reset(seed=0)[0]
    assert [policy.act(observation, mask=mask) for mask in np.eye(4)] == [0, 1, 2, 3]
    assert policy.act_many([observation] * 4, masks=np.eye(4)).tolist() == [0, 1, 2, 3]
    with pytest.raises(nec.UserError, match="no legal action"):
        policy.act(observation, mask=[0, 0, 0, 0])


def test_the_environment_does_object_to_illegal_actions():
    with pytest.raises(nec.RunError, match="illegal"):
        nec.train(Doors(), steps=100, ACTION_MASKS=False)


def test_masks_hold_for_a_repeated_action_in_subprocesses_and_through_a_resume():
    options = {"ACTION_REPEAT": 3, "envs": 2, **EARLY}
    nec.train(TOY + "Doors-v0", steps=300, outdir="whole", **options)
    nec.train(TOY + "Doors-v0", steps=150, outdir="parts", ENV_PROCESSES=1, **options)
    nec.train(TOY + "Doors-v0", resume="parts", steps=300)
    assert outcome("parts")["train"] == outcome("whole")["train"]


def test_returns_bootstrap_from_legal_actions_only():
    agent = nec.load(
        nec.train(Doors(), steps=1, N_STEP=1, GAMMA=0.5, REFRESH_LAMBDA=0, SEEK_NOVELTY=False), Doors()
    ).agent
    rows, keys = np.arange(1), np.zeros((1, agent.constants.DND_KEY_SIZE))
    for memory, value in zip(agent.memories, (1.0, 2.0, 4.0, 1000.0)):
        memory.write(Entries(rows, keys, value + rows, rows, rows - 1))
    only_second = {LEGAL: np.array([[False, True, False, False]])}
    seen, later, yes = np.float32([[[7]]]), np.float32([[[8]]]), np.array([True])
    decision = agent.act(
        seen, yes, {**agent.initial_carry(1), LEGAL: np.eye(1, 4, dtype=bool)}, 0, np.random.default_rng(0), True
    )
    step = Transition(seen, yes, decision.actions, np.zeros(1), later, ~yes, yes, ~yes, decision.extras)
    agent.observe(step._replace(next_aside=only_second), 0)
    agent._writer.write()
    assert agent.replay.returns[agent.replay.count - 2] == pytest.approx(0.5 * 2)
    addition(agent, Refresh).refresh(np.arange(agent.replay.count))
    assert agent.replay.returns[agent.replay.count - 2] == pytest.approx(0.5 * 2)


def test_a_step_with_no_legal_action_is_an_error_that_names_it(capsys):
    assert train("--env", TOY + "Doors-v0", "--steps", 100, ENV_KWARGS={"stuck_at": 3}) == 1
    message = capsys.readouterr().err
    assert "at step 3," in message and "no legal action" in message


def test_an_agent_that_cannot_keep_to_a_mask_says_so_before_it_starts(capsys):
    assert train("--env", TOY + "Doors-v0", "--agent", "sac", "--outdir", "run") == 2
    assert "ACTION_MASKS=False" in capsys.readouterr().err


def test_taxis_mask_is_found():
    taxi = next(name for name in gym.envs.registry if name.startswith("Taxi-"))
    games = lines(nec.train(taxi, steps=600, EVAL_EPISODES=0) / "train.json")
    assert min(game["reward"] for game in games) >= -200  # a wrong pick-up or drop-off would cost 10
