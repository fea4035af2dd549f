"""Constants of every agent. A run that was saved without them had these values, so they must not change."""

# Environments
ENV_KWARGS = {}  # keyword arguments for the environment
ACTION_REPEAT = 1  # steps of the environment for which each action is held
TIME_LIMIT = None  # steps at which a game is cut off, besides the environment's own limit
PIXELS = False  # whether the agent sees what the environment renders, in place of its observation
INFO_KEYWORDS = []  # fields of a game's last `info` that are copied to train.json
ENV_PROCESSES = 0  # processes over which the training environments are spread; 0: none but this one

# Workers on Ray
COL_WORKERS = 0  # workers over which the training environments are spread
COL_COMMUNICATION = "lockstep"  # "lockstep": the agent acts for them; "synchronous", "asynchronous": they have copies
COL_WORKER_RESOURCES = {"num_cpus": 1.0, "num_gpus": 0.0}  # reserved for each
WORKER_TIMEOUT = 300.0  # seconds without an answer after which a worker counts as dead
