from nec.core.seeds import Stream, derive_seed


def test_a_seed_means_the_same_on_both_stacks():
    assert [derive_seed(seed, Stream.TRAINING_GAME, 5) for seed in (0, 7, 2**40)] == [1533841864, 828348001, 1543703821]
