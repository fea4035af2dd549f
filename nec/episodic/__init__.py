"""Episodic control: NEC and, with fixed keys, MFEC."""
