"""Training that ends in a run directory. `inputs` and `workflows` import without TensorFlow."""
