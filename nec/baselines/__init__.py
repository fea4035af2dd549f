"""The agents that NEC is compared with. They share `gradient/`, and nothing else."""
