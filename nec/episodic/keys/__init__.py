"""From observations to keys."""
