# What must be true for each claim to hold; docs/claims.md explains the criteria.

solves_unseen_layouts:
  stage: models
  statement: The model solves layouts that its training data lacks.
  measure: Share of those layouts on which its likeliest actions succeed, asked for its highest return.
  control: Random actions from the same starts, for as many steps.
  cases: shared_items
  bounds: [0, 1]
  at_least: 0.95
  versus_control: above
  needs: a task with layouts that the training data lacks

follows_missions:
  stage: models
  statement: The model succeeds more often under its own mission than under another episode's.
  measure: Share of fresh layouts on which its likeliest actions succeed, asked for its highest return.
  control: The same starts, each with the mission of another episode.
  cases: shared_items
  bounds: [0, 1]
  versus_control: above
  # Without a margin, a model that ignores its mission would be inconclusive however long it played.
  margin: 0.05
  needs: a task whose missions vary
