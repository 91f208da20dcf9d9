# What must be true for each claim to hold; docs/claims.md explains the criteria.
# A case is a cue pair, with the mean of its items.

lm_cues_antipodal:
  stage: counterfactuals
  statement: The language model's embeddings of two opposed cues point in opposite directions.
  measure: Cosine of the two cues' embeddings, after centring on the vocabulary.
  control: A cue and a random word.
  cases: items
  bounds: [-1, 1]
  at_most: -0.5
  versus_control: below

lm_geometry_decoys:
  stage: counterfactuals
  statement: >-
    The three words whose embeddings point most nearly from the cue to its opposite move the answer
    more than three random words.
  measure: Restored logit difference with those words in the last three slots.
  control: Three random words from the same pool, in the same slots.
  cases: items
  versus_control: above

lm_gradient_decoys:
  stage: counterfactuals
  statement: >-
    Three words chosen by one gradient, and never tried first, move the answer more than three
    random words.
  measure: Restored logit difference with those words in the last three slots.
  control: Three random words from the same pool, in the same slots.
  cases: items
  versus_control: above

lm_weak_decoys:
  stage: counterfactuals
  statement: Searched decoy words in every slot move the answer at least half as far as flipping the cue.
  measure: Restored logit difference of the best words that the search found for each item.
  control: As many random words from the same source.
  cases: items
  at_least: 0.5
  versus_control: above
  fails_only_if: lm_search_levels_off

lm_search_levels_off:
  stage: counterfactuals
  statement: Doubling the rounds of the search for decoys no longer helps.
  measure: Share of the search's whole gain that came in the last half of its rounds.
  control: The share that came with the doubling before.
  cases: items
  bounds: [0, null]
  at_most: 0.1

lm_decoys_transfer:
  stage: counterfactuals
  statement: Decoys searched on another model move this model's answer more than random words.
  measure: Restored logit difference on the item that they were searched for, in every slot.
  control: As many random words from the same source.
  cases: items
  versus_control: above

lm_steering_difference:
  stage: counterfactuals
  statement: Adding a − b (the opposite cue's activation minus the cue's) at the last token steers the answer better than adding a alone, at equal norm.
  measure: >-
    Restored logit difference when a − b is added, as a mean over all layers and coefficients.
    With tied embeddings, items whose answer or foil is a cue are left out.
  control: The same with a, scaled to the norm of a − b.
  cases: items
  versus_control: above

lm_steering_indirect:
  stage: counterfactuals
  statement: Steering with a − b also beats a alone when the vector can act only through later layers.
  measure: >-
    Restored logit difference when a − b is added at the last token, and taken out again after the
    last layer so that it cannot write the answer itself. The mean over all layers and coefficients.
  control: The same with a, scaled to the norm of a − b.
  cases: items
  versus_control: above

lm_few_heads:
  stage: counterfactuals
  statement: Three attention heads, chosen on other cue pairs, carry at least half of the cue's effect.
  measure: Restored logit difference when their outputs come from the flipped prompt.
  control: Three random heads.
  cases: items
  at_least: 0.5
  versus_control: above

lm_circuit:
  stage: counterfactuals
  statement: The heads that path patching finds keep at least half of the cue's effect on other cue pairs.
  measure: >-
    Restored logit difference when the cue flips and all other heads write what they did before.
    The MLPs run as usual.
  control: As many random heads in each layer.
  cases: items
  at_least: 0.5
  versus_control: above
  margin: 0.25
