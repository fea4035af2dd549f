"""Dreamer and DreamerV2, which are one implementation under two sets of constants, and Plan2Explore."""
