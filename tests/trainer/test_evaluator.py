import numpy as np

from nec import Agent, EnvWrapper, Evaluator, Trainer
from nec.core.experience import Decision
from tests.helpers import make_agent, plain
from tests.toy_envs import Counter


class Idle(Agent):
    observe = update = get_weights = set_weights = get_state = set_state = None

    def act(self, observation, first, carry, step, rng, training):
        return Decision(np.zeros(len(first), int), carry, {})


def test_evaluating_changes_nothing_in_the_agent():
    env = EnvWrapper("CartPole-v1")
    agent = make_agent(env, LEARNING_START_STEP=50)
    Trainer(env, agent, 200).start()
    before = plain(agent.get_state())
    Evaluator(EnvWrapper("CartPole-v1"), 3).start(agent)
    assert plain(agent.get_state()) == before


def test_games_differ_from_each_other_but_not_from_one_evaluation_to_its_repeat():
    evaluator = Evaluator(EnvWrapper("CartPole-v1"), 10)
    rewards = evaluator.start(Idle(), 5)
    assert len(set(rewards)) > 1
    assert evaluator.start(Idle(), 6) != rewards == evaluator.start(Idle(), 5)


def test_scores_are_raw():
    assert Evaluator(EnvWrapper(Counter(4)), 1).start(Idle()) == [1 + 2 + 3 + 4]


def test_an_agent_that_never_fires_does_not_hang_it():
    (game,) = Evaluator(EnvWrapper("Breakout", window=4), 1, idle_steps=50).games(Idle(), 0)
    assert game.reward == 0
    assert 50 <= game.length < 60


def test_only_a_game_with_no_time_limit_of_its_own_is_cut():
    lengths = [
        next(Evaluator(EnvWrapper(env), 1, max_steps=30).games(Idle(), 0)).length
        for env in (Counter(-1), "MountainCar-v0")
    ]
    assert lengths == [30, 200]
