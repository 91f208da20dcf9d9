# What must be true for each claim to hold; docs/claims.md explains the criteria.

one_head_carries_cue:
  stage: models
  statement: One attention head carries most of the cue's effect.
  measure: Restored logit difference from patching the best head, chosen on the other layouts and returns.
  control: The best of the other heads in its layer.
  at_least: 0.5
  versus_control: above
  margin: 0.1 # without one, two heads that share the cue evenly can pass
  spread: 0.8
  needs: a study whose cue is out of sight at the decision, so that attention must carry it there. A mission's word is never out of sight

steering_difference:
  stage: models
  statement: Adding a − b (the other cue's activation minus the true one's) at the last token steers the choice better than adding a alone, at equal norm.
  measure: Restored logit difference when a − b is added at the last token, averaged over the layers after the first.
  control: Adding a alone, at the same norm.
  versus_control: above
  spread: 0.1

return_in_ranges:
  stage: models
  statement: As the requested return rises, the decision changes in steps, not gradually.
  measure: Share of the logit difference's movement that falls in the steepest fifth of the returns.
  control: The greatest such share among 19 untrained networks of the same architecture.
  at_least: 0.75
  versus_control: above
  margin: 0.05
  bounds: [0, 1]
  spread: 0.15

few_inputs_decide:
  stage: models
  statement: The decisions that matter rest on a few cells and words, which attribution finds.
  measure: Share of the logit difference that is lost when the four cells or words with most attribution are set to their means.
  control: Four at random, among those with any attribution.
  at_least: 0.5
  versus_control: above
  margin: 0.25
  bounds: [0, 1]
  spread: 0.15

few_neurons_decide:
  stage: models
  statement: The decisions that matter rest on a few neurons, which attribution finds.
  measure: Share of the logit difference that is lost when the 5% of neurons with most attribution are zeroed at the deciding token.
  control: As many at random, among those that are active.
  at_least: 0.5
  versus_control: above
  margin: 0.25
  bounds: [0, 1]
  spread: 0.15
