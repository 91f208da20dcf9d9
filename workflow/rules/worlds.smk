# The worlds stage.
