"""Sees a screen as things around a player. docs/algorithm.md describes it."""
