"""The parts of the defaults for images."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import nec
from nec.core.experience import SCREEN, Transition
from nec.core.options import Options
from nec.core.rewards import TypicalReward
from nec.env.libraries import gym
from nec.episodic.additions import watching
from nec.episodic.additions.boredom import Boredom
from nec.episodic.additions.loop_breaker import LoopBreaker
from nec.episodic.additions.root_rewards import RootRewards
from nec.episodic.policy import Choice, Odds
from nec.episodic.sight import things
from nec.episodic.sight.sight import Sight
from tests.episodic.test_agent import one_step
from tests.helpers import lines, make_agent, outcome
from tests.toy_envs import Counter

SIDE = 42
EARLY = {"IMAGE_SIZE": SIDE, "EXPLORATION_START_STEP": 600, "LEARNING_START_STEP": 600}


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
        self.decoy = int(np.clip(self.decoy + self.np_random.integers(-2, 3), 0, SIDE - 2))
        self.height += 2
        is_over = self.height > 35
        return self.show(), is_over * (1.0 if abs(self.paddle - self.ball) < 4 else -1.0), is_over, False, {}


def settled(env, steps=600):
    rng, rows, frame, first = np.random.default_rng(0), [], env.reset(seed=0)[0], True
    for action in rng.integers(3, size=steps):
        rows.append((frame, first, [action], env.paddle))
        frame, _, first, _, _ = env.step(action)
        frame = env.reset()[0] if first else frame
    frames, first, options, paddles = map(np.array, zip(*rows))
    sight = Sight(1)
    sight.settle(frames, first, options)
    return sight, frames, first, paddles


def perceived(sight, frames, first):
    carry = sight.initial_carry(1)
    for frame, is_first in zip(frames, first):
        percept, carry = sight.perceive(
            frame[None, None, ..., None], np.array([is_first]), {**carry, SCREEN: frame[None]}
        )
        yield percept[0], carry["track"][0, :2]


@given(st.integers(0, 10**6))
def test_things_are_the_small_connected_patches_of_one_colour(seed):
    screen = np.random.default_rng(seed).choice(4, (24, 30), p=[0.7, 0.1, 0.1, 0.1]).astype(np.uint8)
    expected = []
    for colour in range(4):
        labels, _ = ndimage.label(screen == colour, np.ones((3, 3)))
        for number, (rows, columns) in enumerate(ndimage.find_objects(labels), 1):
            area = (labels == number).sum()
            if area <= 14 and rows.stop - rows.start <= 7 and columns.stop - columns.start <= 12:
                expected.append([colour, columns.start, columns.stop, rows.start, rows.stop, area])
    found, runs = things.find_things(screen)
    assert sorted(found[:, : things.X].tolist()) == sorted(expected)
    assert (
        np.bincount(runs[:, things.OWNER], runs[:, things.STOP] - runs[:, things.START]) == found[:, things.AREA]
    ).all()


def test_a_thing_that_changes_its_shape_in_place_has_not_moved():
    before, after = np.zeros((2, 100, 100), np.uint8)
    before[10:14, 10:14] = after[12:16, 7:11] = 1
    before[50:58, 50:56] = after[50:58, 52:54] = 2
    after[80:82, 80:82] = 3
    now = things.find_things(after)[0]
    things.follow(now, things.find_things(before)[0], 1.0)
    assert now[:, [things.DX, things.DY, things.LIVELY]].tolist() == [[-3, 2, 1], [0, 0, 0], [0, 0, 1]]


def test_the_player_is_the_thing_that_obeys_and_not_the_score_of_its_shade():
    sight, frames, first, paddles = settled(Catch())
    assert sight.player.colour == 200
    assert [place.tolist() for _, place in perceived(sight, frames, first)] == [[x + 0.5, 38.5] for x in paddles]


def test_there_is_no_player_where_nothing_obeys():
    assert settled(Catch(obeys=False))[0].player.colour == -1


def test_what_lies_around_the_player_looks_the_same_all_over_the_screen():
    sight, around = settled(Catch())[0], []
    for paddle, ball in [(10, 14), (25, 29), (25, 21)]:
        frames = np.full((2, SIDE, SIDE), 30, np.uint8)
        for frame, height in zip(frames, (28, 30)):
            frame[37:40, paddle - 1 : paddle + 2], frame[height : height + 2, ball : ball + 2] = 200, 120
        around.append(list(perceived(sight, frames, [True, False]))[1][0][:847].tolist())
    assert around[0] == around[1] != around[2]


def test_a_shaded_picture_is_seen_as_a_picture():
    frames = np.random.default_rng(0).integers(256, size=(20, SIDE, SIDE)).astype(np.uint8)
    sight = Sight(1)
    sight.settle(frames, np.arange(20) == 0, np.zeros((20, 1), int))
    ((percept, _),) = perceived(sight, np.full((1, SIDE, SIDE), 138, np.uint8), [True])
    assert percept[: 2 * 22**2].tolist() == [10] * 22**2 + [0] * 22**2


def test_it_learns_to_catch_resumes_exactly_and_explains_the_heads_share(monkeypatch):
    monkeypatch.setattr(watching, "WATCHED_STEPS", 600)
    options = {**EARLY, "EVAL_EPISODES": 30}
    whole = nec.train(Catch, steps=2000, outdir="whole", **options)
    assert lines(whole / "evaluation.json")[-1]["reward"] > 0.4  # standing still gets about -0.45
    parts = nec.train(Catch, steps=300, outdir="parts", **options)
    for steps in (610, 1000, 2000):  # before the player is found, when that is due, and after
        nec.train(Catch, resume=parts, steps=steps)
    assert {**outcome("parts")["agent"], "averages": 0} == {**outcome("whole")["agent"], "averages": 0}
    assert (
        lines(nec.train(Catch, load=whole / "checkpoints/best.ckpt", steps=200) / "evaluation.json")[-1]["reward"] > 0.4
    )

    policy = nec.load(whole, Catch)
    assert policy.agent.network.encoder.sight.player.colour == 200
    policy.act(policy.env.reset(seed=0)[0])
    why = policy.explain()
    assert why.memory_share == pytest.approx(0.5)
    assert why.rest == pytest.approx(why.head, abs=1e-5) and abs(why.head) > 0.005


def test_keys_from_before_the_player_was_found_are_made_again(monkeypatch):
    monkeypatch.setattr(watching, "WATCHED_STEPS", 600)
    agent = nec.load(nec.train(Catch, steps=700, KEY_NETWORK=False, REFRESH_RATE=0, EVAL_EPISODES=0), Catch).agent
    memory, rows = agent.memories[0], np.arange(50)
    assert agent.network.encoder.sight.is_settled
    assert memory.keys.read(rows) == pytest.approx(
        agent.network.encode_stored(agent.replay, memory.ledger.sources[rows]), abs=1e-4
    )


def test_rewards_become_signed_roots_of_their_size_in_typical_ones():
    transition = Transition(*[None] * 9)._replace(reward=np.array([10.0, 0, -70]))
    assert RootRewards().amend_transition(transition).reward == pytest.approx([0.5, 0, -np.sqrt(70 / 40)])


def test_a_screen_that_keeps_coming_back_within_one_game_gets_random_actions():
    breaker, rng, is_random = LoopBreaker(visits=2, options=Options(10**9)), np.random.default_rng(0), []
    carry = breaker.initial_carry(1)
    for state, first in [(7, True), (8, False), (7, False), (7, False), (8, False), (7, True)]:
        choice = Choice(np.zeros(1, int), None, np.array([first]), carry, [state])
        breaker.amend_choice(choice, rng)
        is_random.append(bool(choice.actions[0]))
    assert is_random == [False, False, False, True, False, False]


def test_epsilon_is_raised_until_the_first_reward_and_when_none_has_come_for_long():
    agent = make_agent(nec.EnvWrapper(Counter()), UNREWARDED_EPSILON=0.3, UNREWARDED_STEPS=1, SEEK_NOVELTY=False)
    estimate, rng, epsilons = agent.estimate(np.zeros((1, 1, 2))), np.random.default_rng(0), []
    for reward in (0.0, 5.0, 0.0, 0.0, 5.0):
        one_step(agent, 0, 0, reward, 1)
        odds = Odds([False, False], 0.01)
        agent._policy.choose(estimate, odds, np.ones(1, bool), agent.initial_carry(1), rng)
        epsilons.append(odds.epsilon.item())
    assert epsilons == [0.3, 0.01, 0.01, 0.3, 0.01]


def test_a_reward_in_one_environment_does_not_end_the_boredom_of_another():
    typical, odds = TypicalReward(), Odds([False], 0.01)
    typical.add([1.0])
    boredom = Boredom(typical, 0.3, patience=1)
    for _ in range(2):
        boredom.amend_transition(SimpleNamespace(reward=np.array([0.0, 1.0])))
    boredom.amend_odds(odds, None)
    assert odds.epsilon.tolist() == [0.3, 0.01]
