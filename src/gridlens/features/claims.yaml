# What must be true for each claim to hold; docs/claims.md explains the criteria.

norm_growth:
  stage: models
  statement: The embeddings of the objects that decide the task grow in training.
  measure: Mean norm of the items in the study's subsets, over the initial norm.
  control: The median of all other vocabulary items.
  at_least: 2.5
  versus_control: above
  margin: 0.5 # without one, embeddings that merely start long can pass
  bounds: [0, null]
  spread: 0.7
  needs: a study whose cue is a choice between two objects, other than walls and empty floor
  rests_on_cells: true

antipodal_pairs:
  stage: models
  statement: The embeddings of the cue's two values, at the same cell of the view, point in opposite directions.
  measure: Cosine of the two objects at each position of the study's subsets.
  control: The same objects at positions from different subsets.
  at_most: -0.5
  versus_control: below
  bounds: [-1, 1]
  spread: 0.1
  needs: a study whose cue is a choice between two objects, other than walls and empty floor
  rests_on_cells: true

pc1_separates:
  stage: models
  statement: One direction in the embeddings separates the cue's two values, wherever in the view it is seen.
  measure: Gap between the two objects' items along PC1 of the cue's subset, at unit length.
  control: The same gap for subsets of random positions.
  at_least: 0.5
  versus_control: above
  bounds: [-2, 2]
  spread: 1.5
  needs: a study whose cue is a choice between two objects, other than walls and empty floor
  rests_on_cells: true

orthogonal_pairs:
  stage: models
  statement: The targets' embeddings form two groups of opposed pairs, at about a right angle to each other.
  measure: Absolute cosine between the two groups' axes.
  control: Absolute cosine between the axes within a group.
  at_most: 0.35
  versus_control: below
  margin: 0.25 # without one, random embeddings pass half the time
  bounds: [0, 1]
  spread: 0.15
  needs: a study whose subsets have two groups of targets, as the Memory study's do
  rests_on_cells: true

cooccurrence_similar:
  stage: models
  statement: Objects that are seen together in the data have similar embeddings.
  measure: Mean cosine of pairs of the study's items whose presence correlates above 0.5.
  control: Pairs whose presence is uncorrelated.
  at_least: 0.25
  versus_control: above
  bounds: [-1, 1]
  spread: 0.1
  needs: a study whose cue is a choice between two objects, other than walls and empty floor
  rests_on_cells: true

exclusive_opposed:
  stage: models
  statement: Objects that exclude each other, by sharing a cell of the view, have opposed embeddings.
  measure: Mean cosine of the study's objects at one cell, over all cells where both occur.
  control: Pairs at different cells whose presence is uncorrelated.
  at_most: -0.25
  versus_control: below
  bounds: [-1, 1]
  spread: 0.1
  needs: a study whose cue is a choice between two objects, other than walls and empty floor
  rests_on_cells: true

discovery_finds_features:
  stage: models
  statement: The study's directions can be found from the model and its data alone.
  measure: Absolute cosine of each of the study's directions with the nearest of the ten best proposals.
  control: Ten groups of the same sizes, drawn at random from the same items.
  at_least: 0.9
  versus_control: above
  bounds: [0, 1]
  spread: 0.2
  needs: a study with subsets
  rests_on_cells: true

discovery_ranks_cue:
  stage: models
  statement: Discovery ranks the cue's feature among its first five proposals.
  measure: Share of seeds in which one of the first five has a cosine of at least 0.9 with the cue's direction.
  control: The same with the proposals in a random order.
  at_least: 0.8
  versus_control: above
  bounds: [0, 1]
  spread: 0.4 # of an outcome that occurs eight times in ten
  needs: a study with subsets
  rests_on_cells: true

discovered_features_act:
  stage: models
  statement: The proposals that match the study's directions change what the model does.
  measure: Total variation of the action probabilities at the decisions that matter, when observations are mirrored along the proposal, if its cosine is at least 0.9.
  control: Moves of the same lengths in random directions.
  versus_control: above
  margin: 0.01 # without one, a network that never learned to read them passes half the time
  bounds: [0, 1]
  spread: 0.05
  needs: a study with subsets, and at least one proposal
  rests_on_cells: true

frequent_items_first:
  stage: models
  statement: The cue's feature forms first where the objects are seen most, then spreads.
  measure: Spearman correlation of how often a cell shows the objects with how early it reaches half of its final value.
  control: The same with the cells shuffled.
  at_least: 0.5
  versus_control: above
  bounds: [-1, 1]
  spread: 0.3
  rests_on_cells: true

probes_beat_untrained:
  stage: models
  statement: Training makes facts about the world easier for a linear probe to read from the residual stream.
  measure: Held-out score of each variable's best probe, where 0 is chance and 1 is perfect, averaged over the variables.
  control: The best probes of an untrained model of the same shape.
  versus_control: above
  margin: 0.05 # two untrained models differ by chance
  cases: items
  bounds: [-1, 1]
  spread: 0.05

probes_read_memory:
  stage: models
  statement: The residual stream remembers an object that was seen and is now out of view.
  measure: Held-out score of the best probe, for the remembered variable that leads its control most in validation.
  control: The better of an untrained model and the model's own embeddings, which hold no earlier frame.
  versus_control: above
  margin: 0.1
  cases: items
  bounds: [-1, 1]
  spread: 0.1
  needs: a task in which objects that vary are seen and then leave the view

probed_directions_act:
  stage: models
  statement: Steering along some probe's direction changes what the model does.
  measure: Total variation of the action probabilities on held-out steps, for the probe before the last block that leads its control most in validation.
  control: Twice that of equally long moves in random directions.
  versus_control: above
  margin: 0.01
  cases: items
  bounds: [0, null]
  spread: 0.05

remembered_directions_act:
  stage: models
  statement: Steering along the probe's direction for an object that is out of view changes what the model does.
  measure: Total variation of the action probabilities on held-out steps, for the probe of a remembered variable before the last block that leads its control most in validation, among those that score 0.2 more than the embeddings alone.
  control: Twice that of equally long moves in random directions.
  versus_control: above
  margin: 0.01
  cases: items
  bounds: [0, null]
  spread: 0.05
  needs: an object out of view that a probe before the last block reads better than the embeddings alone allow, by 0.2

autoencoder_keeps_play:
  stage: models
  statement: The model still plays well when a sparse autoencoder's reconstruction replaces its residual stream.
  measure: Success with the reconstruction spliced in, on the fresh layouts that the model wins unchanged.
  control: The mean of the stream, spliced in.
  at_least: 0.8
  versus_control: above
  cases: items
  bounds: [0, 1]
  spread: 0.1

features_beat_components:
  stage: models
  statement: Single features of the autoencoder predict facts about the world better than single principal components or neurons do.
  measure: Held-out score of the best feature for each value, averaged over the values and then the variables.
  control: The same for principal components or for neurons, whichever is higher.
  versus_control: above
  margin: 0.05
  cases: items
  bounds: [-1, 1]
  spread: 0.05

features_outnumber_dimensions:
  stage: models
  statement: Training packs more features into the stream than it has dimensions in use.
  measure: Features that autoencoders from two seeds both find, for each of the principal components that hold 95% of the variance.
  control: The same for an untrained model or for Gaussian noise with the stream's covariance, whichever is higher.
  at_least: 1.25 # without superposition the ratio is just over 1, as 5% of the variance is left out
  versus_control: above
  margin: 0.25 # an untrained model inherits sparse features from its frames
  bounds: [0, null]
  spread: 0.5

opposed_features_antipodal:
  stage: models
  statement: The autoencoder's features for the two values of a variable point in opposite directions.
  measure: Cosine of the two features that correlate best with its values, for each known variable that has two.
  control: The mean cosine of such features for values of different variables.
  at_most: -0.5
  versus_control: below
  bounds: [-1, 1]
  spread: 0.2
