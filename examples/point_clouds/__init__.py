"""Three networks for point clouds, with the parameter names of Open3D-ML's checkpoints."""
