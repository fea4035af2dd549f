"""Soft Actor-Critic, on single steps and on segments."""
