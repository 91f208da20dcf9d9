"""Studies: the scenarios, subsets and edits by which a task's models are analysed."""
