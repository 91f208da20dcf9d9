"""What the figures over seeds and their captions must agree on."""

MAX_SUBJECTS = 6  # in a figure that gives each its own panels
