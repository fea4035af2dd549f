"""What PPO, SAC and Dreamer share: agents that are nothing but networks."""
