"""Gym and Atari environments, seen as stacks of frames with actions that count from 0."""
