"""Constants of every agent that is nothing but networks: PPO, SAC, recurrent SAC and Dreamer."""

NORMALIZE_OBSERVATIONS = True  # whether vectors are standardized by running statistics
INITIALIZATION = "glorot"  # first weights: "orthogonal", "glorot" or "he"
LR_SCHEDULE = 1.0  # factor on every learning rate; a number or a schedule
OPTIMIZER = "adam"  # "adam" or "rmsprop"
MOMENTUM = 0.9  # decay of the optimizer's mean gradient, per update
EPSILON = 1e-5  # added to the optimizer's root mean square gradient
WEIGHT_DECAY = 0.0  # share of each kernel that is taken away, per update
JIT = False  # whether XLA compiles the gradient
EVAL_EPSILON = 0.0  # chance of a random action in evaluation, per step

# Workers on Ray
COL_COMMUNICATION = "synchronous"
ROLLOUT_STEPS = 64  # steps that the collection workers make together with one set of weights
FRACTION_WORKERS = 1.0  # share of synchronous collectors that must finish before the rest are cut off
FRACTION_SAMPLES = 1.0  # share of its steps that a collector makes even so
GRAD_WORKERS = 0  # workers that compute gradients
GRAD_COMMUNICATION = "synchronous"  # "synchronous": each takes a part of a batch; "asynchronous": a batch each
GRAD_WORKER_RESOURCES = {"num_cpus": 1.0, "num_gpus": 0.0}  # reserved for each

for_images = {"EVAL_EPSILON": 0.001}
