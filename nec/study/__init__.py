"""Sweeps, statistics and plots over run folders."""
