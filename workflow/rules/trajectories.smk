# The trajectories stage.
