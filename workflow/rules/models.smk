# The models stage.
