"""MiniGrid tasks, a teacher that plays them, and the table of its steps."""
