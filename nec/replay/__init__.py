"""Stored experience, and the returns computed from it."""
