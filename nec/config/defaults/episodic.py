"""What `--preset paper` and `--agent mfec` change in box_constants.py or atari_constants.py."""

_no_additions = {
    "REFRESH_RATE": 0,
    "EXPLORATION_HOLD": 1,
    "SEEK_NOVELTY": False,
    "LEAVE_ONE_OUT": False,
    "STANDARDIZE_STEPS": 1000,
    "STANDARDIZE_PIXELS": False,
    "IMAGE_SHRINK": 1,
    "LIFE_PENALTY": 0,
}

# Pritzel et al. 2017. docs/algorithm.md says which of these the paper gives and where the rest come from.
paper = {
    **_no_additions,
    "GAMMA": 0.99,
    "N_STEP": 100,
    "EXPLORATION_TYPE": "linear",
    "EXPLORATION_EPSILON": 0.001,
    "EXPLORATION_START_STEP": 5000,
    "EXPLORATION_DURATION": 20_000,
    "KEY_PROJECTION": None,
    "KEY_NETWORK": True,
    "REPLAY_BUFFER_SIZE": 100_000,
    "BATCH_SIZE": 32,
    "LEARNING_START_STEP": 50_000,
    "UPDATE_INTERVAL": 4,
    "LR": 7.9e-6,
    "OPTIMIZER": "rmsprop",
    "MOMENTUM": 0,
    "EPSILON": 0.01,
    "GRAD_CLIPPING": None,
    "DND_CAPACITY": 500_000,
    "DND_P": 50,
    "DND_KEY_SIZE": 128,
    "DND_KERNEL": "inverse",
    "DND_DELTA": 0.001,
    "DND_OWN_VALUE": False,
    "DND_REVISIT": "blend",
    "DND_ALPHA": 0.1,
    "DND_LR": 7.9e-6,
    "DND_RECALL": 0.93,  # 50 neighbours lie in many cells, and each hundredth beyond this costs a tenth more time
}
paper_for_images = {
    "CONVS": [(32, 8, 4), (64, 4, 2), (64, 3, 1)],
    "FCS": [],
    "STATE_WINDOW": 4,
    "IMAGE_SIZE": 84,
}

# Blundell et al. 2016
mfec = {
    **_no_additions,
    "STATE_WINDOW": 1,
    "GAMMA": 1,
    "N_STEP": None,
    "EXPLORATION_TYPE": "constant",
    "EXPLORATION_EPSILON": 0.005,
    "KEY_PROJECTION": "gaussian",
    "KEY_NETWORK": False,
    "DND_P": 11,
    "DND_KEY_SIZE": 64,
    "DND_KERNEL": "mean",
    "DND_OWN_VALUE": True,
    "DND_REVISIT": "max",
    "DND_LR": 0,
}
