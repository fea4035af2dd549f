"""The parts of --preset player."""

import numpy as np
import pytest

import nec
from nec.core.experience import Transition
from nec.env.libraries import gym
from nec.episodic.additions.loop_breaker import LoopBreaker
from nec.episodic.additions.q_head import QHead
from nec.episodic.additions.root_rewards import RootRewards
from nec.episodic.keys import player
from nec.episodic.keys.finder import find_player, foreground, locate
from nec.episodic.policy import Choice, Odds
from tests.episodic.test_agent import addition, one_step
from tests.helpers import lines, make_agent, outcome
from tests.toy_envs import Counter

SIDE = 42


class Catch(gym.Env):
    """A paddle under a falling ball. A decoy of another shade moves at random, and a score has the paddle's own."""

    observation_space, action_space = gym.spaces.Box(0, 255, (SIDE, SIDE), np.uint8), gym.spaces.Discrete(3)

    def __init__(self, obeys=True):
        self.obeys = obeys

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.paddle, self.ball, self.decoy = self.np_random.integers(9, SIDE - 9, 3)
        self.height = 10
        return self.show(), {}

    def show(self):
        image = np.full((SIDE, SIDE), 30, np.uint8)
        image[37:40, self.paddle - 1 : self.paddle + 2] = image[1:4, 4 : 5 + self.height % 3] = 200
        image[self.height : self.height + 2, self.ball : self.ball + 2] = 120
        image[6:8, self.decoy : self.decoy + 2] = 90
        return image

    def step(self, action):
        move = action if self.obeys else self.np_random.integers(3)
        self.paddle = int(np.clip(self.paddle + 2 * (move - 1), 2, SIDE - 3))
        self.decoy, self.height = (
            int(np.clip(self.decoy + self.np_random.integers(-2, 3), 0, SIDE - 2)),
            self.height + 2,
        )
        is_over = self.height > 35
        return self.show(), is_over * (1.0 if abs(self.paddle - self.ball) < 4 else -1.0), is_over, False, {}


def watched(env, steps=600):
    rng, rows, frame = np.random.default_rng(0), [], env.reset(seed=0)[0]
    for action in rng.integers(3, size=steps):
        after, _, is_over, _, _ = env.step(action)
        rows.append((frame, action, after, env.paddle))
        frame = env.reset()[0] if is_over else after
    before, actions, after, paddles = map(np.array, zip(*rows))
    background = np.median(after, axis=0).astype(np.uint8)
    return find_player(before, actions, after, background), background, after, paddles


def test_the_player_is_the_thing_that_obeys_and_not_the_score_of_its_shade():
    found, background, frames, paddles = watched(Catch())
    places = np.array([locate(found, frame, foreground(frame, background)) for frame in frames])
    assert np.flatnonzero(found.shades).tolist() == [200]
    assert np.abs(places - np.column_stack([np.full(len(paddles), 38), paddles])).max() <= 1


def test_there_is_no_player_where_nothing_obeys():
    assert not watched(Catch(obeys=False))[0].shades.any()


def test_it_learns_to_catch_resumes_exactly_and_explains_the_heads_share(monkeypatch):
    monkeypatch.setattr(player, "WATCHED_STEPS", 600)
    options = {"preset": "player", "IMAGE_SIZE": SIDE, "EXPLORATION_START_STEP": 600, "EVAL_EPISODES": 30}
    whole = nec.train(Catch, steps=3000, outdir="whole", **options)
    assert lines(whole / "evaluation.json")[-1]["reward"] > 0.4  # standing still gets about -0.45
    parts = nec.train(Catch, steps=300, outdir="parts", **options)
    for steps in (610, 1500, 3000):  # before the player is found, before the keys follow, and after
        nec.train(Catch, resume=parts, steps=steps)
    assert outcome("parts")["agent"] == outcome("whole")["agent"]
    for source in (whole, whole / "checkpoints/best.ckpt"):
        assert lines(nec.train(Catch, load=source, steps=1100) / "evaluation.json")[-1]["reward"] > 0.4

    policy = nec.load(whole, Catch)
    policy.act(policy.env.reset(seed=0)[0])
    why = policy.explain()
    assert sum(memory.weight for memory in why.memories) == pytest.approx(0.5)
    head = addition(policy.agent, QHead)._values(policy._decision.extras["keys"])[0][0, why.action]
    assert why.rest == pytest.approx(0.5 * head, abs=1e-5) and abs(head) > 0.01
    memory, rows = policy.agent.memories[0], np.arange(50)  # written before the player was found
    current = policy.agent.network.encode(policy.agent.replay.observations(memory.ledger.sources[rows]))
    assert (memory.keys.read(rows) == current).all()


def test_the_heads_targets_stop_at_death_and_before_a_step_without_a_key():
    agent = make_agent(nec.EnvWrapper(Counter()), Q_HEAD_SHARE=0.5, ROOT_REWARDS=True, GAMMA=0.5)
    for endings in ({"terminal": True, "last": True}, {"last": True}, {}):
        for t in range(3):
            one_step(agent, t, 0, 1.0, t + 1, first=t == 0, **(endings if t == 2 else {}))
    head = addition(agent, QHead)
    head._keys[:10, 0] = np.arange(10)
    batch = head._sample(500)
    rows = set(
        zip(batch["key"][:, 0], batch["reward"], batch["discount"], batch["later_key"][:, 0] * (batch["discount"] > 0))
    )
    assert rows == {
        *[(0, 1.75, 0, 0), (1, 1.5, 0, 0), (2, 1, 0, 0)],
        *[(3, 1.5, 0.25, 5), (4, 1, 0.5, 5)],
        *[(7, 1.5, 0.25, 9), (8, 1, 0.5, 9)],
    }


def test_rewards_become_signed_roots_of_their_size_in_typical_ones():
    transition = Transition(*[None] * 9)._replace(reward=np.array([10.0, 0, -70]))
    assert RootRewards().amend_transition(transition).reward == pytest.approx([0.5, 0, -np.sqrt(70 / 40)])


def test_a_screen_that_keeps_coming_back_within_one_game_gets_random_actions():
    breaker, rng, is_random = LoopBreaker(visits=2, actions=10**9), np.random.default_rng(0), []
    carry = breaker.initial_carry(1)
    for state, first in [(7, True), (8, False), (7, False), (7, False), (8, False), (7, True)]:
        choice = Choice(np.zeros(1, int), None, np.array([first]), carry, [state])
        breaker.amend_choice(choice, rng)
        is_random.append(bool(choice.actions[0]))
    assert is_random == [False, False, False, True, False, False]


def test_epsilon_is_raised_only_until_the_first_reward():
    agent, epsilons = make_agent(nec.EnvWrapper(Counter()), UNREWARDED_EPSILON=0.3, SEEK_NOVELTY=False), []
    for reward in (0.0, 5.0):
        one_step(agent, 0, 0, reward, 1)
        odds = Odds([False, False], 0.01)
        agent._policy.choose(
            agent.estimate(np.zeros((1, 1, 2))),
            odds,
            np.ones(1, bool),
            agent.initial_carry(1),
            np.random.default_rng(0),
        )
        epsilons.append(odds.epsilon)
    assert epsilons == [0.3, 0.01]
