"""The loop that every agent runs in. Nothing here imports TensorFlow."""
