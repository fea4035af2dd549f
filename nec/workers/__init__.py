"""Environments, collectors and gradients in other processes. How those are started is left to the caller."""
