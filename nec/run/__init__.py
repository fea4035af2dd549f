"""From a request to a plan, and the only wiring of training, demos and profiling."""
