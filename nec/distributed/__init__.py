"""The only imports of Ray."""
