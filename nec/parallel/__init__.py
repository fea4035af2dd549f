"""Environments, collectors and gradients in other processes. `cluster` is the only import of Ray."""
