"""DQN, the baseline of papers on episodic control."""
