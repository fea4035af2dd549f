"""TensorFlow 1 graphs: the import, sessions, devices, layers and optimizers."""
