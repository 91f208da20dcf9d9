# What must be true for each claim to hold. Fix a criterion before running the seeds you report.
#
#   at_least, at_most   bounds on the measure
#   versus_control      the measure must lie `above` or `below` its control, pair by pair
#   margin              and by more than this
#   cases: items        cases are a sample, so one seed still gives a 95% interval over them
#   cases: shared_items the same, and further seeds repeat that sample: the interval stays over it
#   article             the source's own value, where it gives one
#
# A claim holds if its whole interval meets every criterion, fails if the whole interval misses
# one, and is inconclusive otherwise.

# --- Decision transformers (Bloom and Bailey, "Features and Adversaries in MemoryDT", 2023)

norm_growth:
  stage: models
  statement: The embeddings of the objects that decide the task grow in training.
  measure: Mean norm of the items in the study's subsets, over the initial norm.
  control: The median of all other vocabulary items.
  at_least: 2.5
  versus_control: above
antipodal_pairs:
  stage: models
  statement: The two objects' embeddings at one position point in opposite directions.
  measure: Cosine of the two objects at each position of the study's subsets.
  control: The same objects at positions from different subsets.
  at_most: -0.5
  versus_control: below
pc1_separates:
  stage: models
  statement: One direction separates the two objects wherever the cue is seen.
  measure: Gap between the two objects' items along PC1 of the cue's subset, at unit length.
  control: The same gap for subsets of random positions.
  at_least: 0.5
  versus_control: above
orthogonal_pairs:
  stage: models
  statement: The targets form two groups of opposed pairs, near-orthogonal to each other.
  measure: Absolute cosine between the two groups' axes.
  control: Absolute cosine between the axes within a group.
  at_most: 0.35
  versus_control: below
  margin: 0.25 # without one, random embeddings pass half the time
cooccurrence_similar:
  stage: models
  statement: Items that occur together in the data have similar embeddings.
  measure: Mean cosine of pairs of the study's items whose presence correlates above 0.5.
  control: Pairs whose presence is uncorrelated.
  at_least: 0.25
  versus_control: above
exclusive_opposed:
  stage: models
  statement: Items that exclude each other have opposed embeddings.
  measure: Mean cosine of the study's objects at one cell, over all cells where both occur.
  control: Pairs at different cells whose presence is uncorrelated.
  at_most: -0.25
  versus_control: below
decoys_restore:
  stage: models
  statement: The decoys together do most of what flipping the cue does, and beat random decoys.
  measure: Restored logit difference with all the decoys.
  control: As many decoys at random cells.
  article: 0.83
  at_least: 0.5
  versus_control: above
decoys_add_up:
  stage: models
  statement: The effects of single decoys add up to their joint effect.
  measure: Distance of the sum of the single effects from the joint one, as a share of the joint.
  control: The same distance for the stronger decoy alone.
  article: 0.32
  at_most: 0.25
  versus_control: below
decoys_alike:
  stage: models
  statement: Single decoys act alike.
  measure: Difference of the single effects, as a share of the sum of their sizes.
  control: The same for the stronger decoy and one at a random cell.
  article: 0.25
  at_most: 0.25
  versus_control: below
direction_mediates:
  stage: models
  statement: The decoys act through the cue's direction.
  measure: Share of the decoys' effect that goes when that one coordinate is put back.
  control: A move of the same length in a random direction.
  at_least: 0.75
  versus_control: above
decoys_transfer:
  stage: models
  statement: Decoys chosen on one architecture also fool another.
  measure: Restored logit difference here, with the cells that other architectures' features rank first.
  control: As many decoys at random cells.
  at_least: 0.5
  versus_control: above

# --- Language models (the same article's closing guesses)

lm_follows_cue:
  stage: counterfactuals
  statement: The model's answer follows the cue.
  measure: Share of items where it prefers the answer under the cue and the foil under its opposite.
  control: The same, with two unrelated words as the cues.
  cases: items
  at_least: 0.75
  versus_control: above
lm_cues_antipodal:
  stage: counterfactuals
  statement: Opposed cues are antipodal in the embedding.
  measure: Cosine of the two cues' embeddings, after centring on the vocabulary.
  control: A cue and a random word.
  cases: items
  at_most: -0.5
  versus_control: below
lm_geometry_decoys:
  stage: counterfactuals
  statement: Decoys ranked by embedding geometry move the answer more than random ones.
  measure: Restored logit difference with three decoys.
  control: Three random words from the same pool.
  cases: items
  versus_control: above
lm_gradient_decoys:
  stage: counterfactuals
  statement: Decoys ranked by gradient move the answer more than random ones.
  measure: Restored logit difference with three decoys.
  control: Three random words from the same pool.
  cases: items
  versus_control: above
lm_weak_decoys:
  stage: counterfactuals
  statement: Many weak decoys together do most of what flipping the cue does.
  measure: Restored logit difference at the largest dose.
  control: As many random words from the same pool.
  cases: items
  at_least: 0.5
  versus_control: above
lm_steering_difference:
  stage: counterfactuals
  statement: Steering with a − b works better than with a alone.
  measure: Restored logit difference when a − b is added at the last token.
  control: Adding a alone, at the same norm.
  cases: items
  versus_control: above
lm_few_heads:
  stage: counterfactuals
  statement: A few attention heads carry most of the cue's effect.
  measure: Restored logit difference from patching the three best heads, chosen on other items.
  control: Three random heads.
  cases: items
  at_least: 0.5
  versus_control: above

# --- Grid worlds (the post on embedding them by random walks)

wormhole_fold:
  stage: worlds
  statement: A teleporter folds the world so that its two pads nearly touch.
  measure: Distance between the pads in 3D, over the diameter.
  control: The same world without the teleporter.
  at_most: 0.25
  versus_control: below
wormhole_paths:
  stage: worlds
  statement: Distance in 3D follows path length, teleporter included.
  measure: Spearman correlation of 3D distance with path length.
  control: The world without the teleporter, against those same path lengths.
  at_least: 0.85
  versus_control: above
black_hole_funnel:
  stage: worlds
  statement: A pull towards the centre bends the world into a funnel.
  measure: Distance of the centre from the plane of the rim, in rim radii.
  control: The same world without the pull.
  at_least: 1
  versus_control: above
rooms_cluster:
  stage: worlds
  statement: The cells of each room form a group of their own.
  measure: Silhouette of the rooms, by the angles between full vectors.
  control: The same cells without the inner walls.
  at_least: 0.25
  versus_control: above
rooms_orthogonal:
  stage: worlds
  statement: The rooms are orthogonal to each other.
  measure: Mean distance from 90° of the angles between rooms' full vectors, in degrees.
  control: The same cells without the inner walls.
  article: 0
  at_most: 10
  versus_control: below
rooms_orthogonal_3d:
  stage: worlds
  statement: The rooms are orthogonal to each other in the 3D view too.
  measure: Mean distance from 90° of the angles between rooms in 3D, in degrees.
  control: The same cells without the inner walls.
  article: 0
  at_most: 10
  versus_control: below
doors_between:
  stage: worlds
  statement: Doors lie at about 45° from the rooms they join, because they are doors.
  measure: Mean distance from 45° of the angles between a door and its rooms, in degrees.
  control: The same cells without the inner walls.
  article: 0
  at_most: 10
  versus_control: below
rooms_found:
  stage: worlds
  statement: The rooms can be found from the embedding alone.
  measure: Adjusted Rand index of the found rooms against the map's.
  control: Ward's clustering of the cells' coordinates.
  at_least: 0.9
  versus_control: above
doors_found:
  stage: worlds
  statement: The doors can be found from the embedding alone.
  measure: F1 of the found doors against the map's.
  control: As many random cells.
  at_least: 0.9
  versus_control: above
routes_arrive:
  stage: worlds
  statement: Stepping to the neighbour whose expected visits are most like the goal's leads to the goal.
  measure: Share of routes that arrive, with visits solved from the true moves, not from sampled walks.
  control: Stepping to the neighbour nearest the goal in a straight line.
  at_least: 0.9
  versus_control: above
options_help:
  stage: worlds
  statement: Options that lead to the found doors speed up learning, even with the walks counted.
  measure: Steps that flat Q-learning needs over steps with options, walks included.
  control: Options that lead to random cells.
  at_least: 1
  versus_control: above

# --- Beyond the MemoryDT article: discovery, search and its open questions

solves_unseen_layouts:
  stage: models
  statement: The model solves layouts that its training data lacks.
  measure: Share of those layouts on which its likeliest actions succeed, asked for its highest return.
  control: Random actions from the same starts, for as many steps.
  cases: shared_items
  at_least: 0.95
  versus_control: above
discovery_finds_features:
  stage: models
  statement: The study's directions can be found from the model and its data alone.
  measure: Absolute cosine of each of the study's directions with the nearest of the ten best proposals.
  control: Ten groups of the same sizes, drawn at random from the same items.
  at_least: 0.9
  versus_control: above
discovered_features_act:
  stage: models
  statement: The proposals that match the study's directions change what the model does.
  measure: Total variation of the action probabilities when observations are mirrored along the proposal.
  control: Moves of the same lengths in random directions.
  versus_control: above
feature_map_predicts:
  stage: models
  statement: The cue's feature map predicts which single decoys work.
  measure: Spearman correlation of a decoy's move along the cue's direction with its effect, in the cue's frame.
  control: Random rankings of the same decoys.
  at_least: 0.5
  versus_control: above
search_flips:
  stage: models
  statement: A search finds a few decoys that reverse the decision, with every real object left in place.
  measure: Share of scenarios reversed by the smallest set found in the object channel.
  control: Random sets of the same sizes.
  at_least: 0.9
  versus_control: above
whole_objects_flip:
  stage: models
  statement: Whole objects on empty floor can reverse the decision too.
  measure: Share of scenarios reversed by the smallest set of whole objects found.
  control: Random sets of the same sizes.
  at_least: 0.9
  versus_control: above
other_factors_flip:
  stage: models
  statement: Decoys can overwrite the factors other than the cue, such as the targets.
  measure: For one set of decoys a value, the share of scenarios that change as that value demands, less the share that change though they have it already.
  control: Random sets of the same sizes.
  at_least: 0.75
  versus_control: above
adversaries_work_in_play:
  stage: models
  statement: The sets that reverse a decision also change how the episode ends when the model plays.
  measure: Share of those sets, in the object channel, that turn success into failure or failure into success.
  control: Random sets of the same sizes.
  at_least: 0.5
  versus_control: above
weak_decoys_suffice:
  stage: models
  statement: Many weak decoys can do the work of two strong ones.
  measure: Effect of up to 20 decoys in the cue's frame, each with at most a quarter of the move of the two strongest, over the effect of those two.
  control: As many weak decoys drawn at random.
  at_least: 0.75
  versus_control: above
decoys_work_in_data:
  stage: models
  statement: The study's decoys work on the dataset's trajectories, not only on its walk.
  measure: Restored logit difference with the decoys in every frame that shows the cue.
  control: As many decoys at random cells of the same frames.
  cases: items
  at_least: 0.5
  versus_control: above
one_head_carries_cue:
  stage: models
  statement: One attention head carries most of the cue's effect.
  measure: Restored logit difference from patching the best head, chosen on the other layouts and returns.
  control: The mean of the other heads.
  at_least: 0.5
  versus_control: above
steering_difference:
  stage: models
  statement: Steering with a − b works better than with a alone.
  measure: Restored logit difference when a − b is added at the cue's token, averaged over layers.
  control: Adding a alone, at the same norm.
  versus_control: above
return_in_ranges:
  stage: models
  statement: The decision follows the return in discrete ranges, not gradually.
  measure: Share of the logit difference's movement that falls in the steepest fifth of the returns.
  control: The same architecture untrained.
  at_least: 0.75
  versus_control: above
frequent_items_first:
  stage: models
  statement: The cue's feature forms first where the objects are seen most, then spreads.
  measure: Spearman correlation of how often a cell shows the objects with how early it reaches half of its final value.
  control: The same with the cells shuffled.
  at_least: 0.5
  versus_control: above
range_detects_decoys:
  stage: models
  statement: Decoys push feature values outside their range in the data.
  measure: Area under the ROC curve of the most extreme value of the study's directions in a window.
  control: The same detector on random directions.
  at_least: 0.9
  versus_control: above
conflict_detects_decoys:
  stage: models
  statement: Decoys show as more opposed evidence in one frame than the data holds.
  measure: Area under the ROC curve of the weaker of the two sides of a direction, summed over a frame's objects.
  control: The same detector on random directions.
  at_least: 0.9
  versus_control: above
wandering_causes_decoys:
  stage: comparisons
  statement: A teacher that wanders more makes a model fall to decoys.
  measure: Restored logit difference with the best two decoys in the cue's frame, with more wandering.
  control: The same seed with less.
  versus_control: above
gating_causes_decoys:
  stage: comparisons
  statement: A gated MLP makes a model fall to decoys.
  measure: Restored logit difference with the best two decoys in the cue's frame, with a gated MLP.
  control: The same seed with a plain one.
  versus_control: above
weight_decay_causes_decoys:
  stage: comparisons
  statement: Weight decay makes a model fall to decoys.
  measure: Restored logit difference with the best two decoys in the cue's frame, with more weight decay.
  control: The same seed with less.
  versus_control: above
long_training_causes_decoys:
  stage: comparisons
  statement: Longer training makes a model fall to decoys.
  measure: Restored logit difference with the best two decoys in the cue's frame, with more steps.
  control: The same seed with fewer.
  versus_control: above
decoy_training_protects:
  stage: comparisons
  statement: Training with decoys protects a model from them.
  measure: Restored logit difference with the best two decoys in the cue's frame, after training with decoys.
  control: The same seed trained with fewer or none.
  at_most: 0.25
  versus_control: below
decoy_training_keeps_skill:
  stage: comparisons
  statement: A model trained with decoys still solves its task.
  measure: Share of greedy episodes that succeed at the highest return.
  control: The same seed trained with fewer or none.
  at_least: 0.95
