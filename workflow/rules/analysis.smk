# The analysis stage.
