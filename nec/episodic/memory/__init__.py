"""The differentiable neural dictionary, its search index and its eviction."""
