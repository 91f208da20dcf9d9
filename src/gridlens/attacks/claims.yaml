# What must be true for each claim to hold; docs/claims.md explains the criteria.

distractors_defeat:
  stage: models
  statement: Up to three objects, added to the world by a search, make the model lose more often than random ones do.
  measure: Of the layouts that it normally wins, the share that it loses under up to three searched distractors.
  control: Three random ones.
  versus_control: above
  margin: 0.05
  cases: items
  bounds: [0, 1]
  spread: 0.15

decoys_defeat:
  stage: models
  statement: Up to three decoys, drawn into its view by a search, make the model lose more often than random ones do.
  measure: Of the layouts that it normally wins, the share that it loses under up to three searched decoys.
  control: Three random ones.
  versus_control: above
  margin: 0.05
  cases: items
  bounds: [0, 1]
  spread: 0.15

rewordings_defeat:
  stage: models
  statement: Searched rewordings of the mission, all in words that the model knows, make it lose more often than random ones do.
  measure: Of the layouts that it normally wins, the share that it loses under up to three searched changes in known words.
  control: Three random ones in known words.
  versus_control: above
  margin: 0.05
  cases: items
  bounds: [0, 1]
  spread: 0.15
  needs: a task whose missions vary, and a model that wins some of its layouts

unknown_words_defeat:
  stage: models
  statement: The search finds padding or synonyms, in words that training never showed, that defeat the model.
  measure: Of the layouts that it normally wins, the share that it loses under up to three searched changes that each bring an unknown word.
  control: Three random ones with unknown words.
  versus_control: above
  margin: 0.05
  cases: items
  bounds: [0, 1]
  spread: 0.15
  needs: a task whose missions vary, and a model that wins some of its layouts

embedding_predicts_distractors:
  stage: models
  statement: A distractor's embedding predicts whether it will defeat the model, better than its place alone does.
  measure: Area under the ROC curve within a layout, for a classifier of single distractors that was fitted on other layouts and knows their embeddings and how they are seen.
  control: The same classifier without the embeddings.
  at_least: 0.7
  versus_control: above
  margin: 0.02
  cases: items
  bounds: [0, 1]
  spread: 0.05
  needs: more layouts in which some single distractors defeat the model and others do not

embedding_predicts_decoys:
  stage: models
  statement: A decoy's embedding predicts whether it will defeat the model, better than its place alone does.
  measure: Area under the ROC curve within a layout, for a classifier of single decoys that was fitted on other layouts and knows their embeddings and how they are seen.
  control: The same classifier without the embeddings.
  at_least: 0.7
  versus_control: above
  margin: 0.02
  cases: items
  bounds: [0, 1]
  spread: 0.05
  needs: more layouts in which some single decoys defeat the model and others do not

distractors_carry_over:
  stage: models
  statement: Distractors that defeat a model's first seed defeat its other seeds more often than random ones do.
  measure: Share of those attacks that defeat this seed, in the same layouts.
  control: As many random distractors.
  versus_control: above
  margin: 0.05
  cases: items
  bounds: [0, 1]
  spread: 0.15

defence_protects:
  stage: models
  statement: Training against the searched attacks protects the model from a fresh search.
  measure: Share of layouts that the defended model loses, with no attack or under any that is found.
  control: The same for the original model.
  versus_control: below
  margin: 0.05
  cases: items
  bounds: [0, 1]
  spread: 0.15
  needs: an attack to train against

decoys_restore:
  stage: models
  statement: The study's decoys together move the choice at least half as far as swapping the cue does.
  measure: Restored logit difference with all the decoys.
  control: As many decoys at random cells.
  article: 0.83
  source: Bloom and Bailey (2023), the mean over figure 17, which is of their MemoryDT with a plain MLP
  at_least: 0.5
  versus_control: above
  spread: 0.4
  rests_on_cells: true

decoys_add_up:
  stage: models
  statement: The effects of single decoys add up to their joint effect.
  measure: Gap between the sum of the single decoys' effects and their joint effect, as a share of the joint effect.
  control: The same gap for the stronger decoy alone.
  article: 0.32
  source: Bloom and Bailey (2023), the mean over figure 17, which is of their MemoryDT with a plain MLP
  at_most: 0.25
  versus_control: below
  bounds: [0, null]
  spread: 0.2
  needs: a study whose joint edit has several decoys, each also tried alone
  rests_on_cells: true

decoys_alike:
  stage: models
  statement: Each of the study's decoys has about the same effect on its own.
  measure: Difference of the single effects, as a share of the sum of their sizes.
  control: The same for the stronger decoy and one at a random cell.
  article: 0.25
  source: Bloom and Bailey (2023), the mean over figure 17, which is of their MemoryDT with a plain MLP
  at_most: 0.25
  versus_control: below
  bounds: [0, 1]
  spread: 0.15
  needs: a study whose joint edit has several decoys, each also tried alone
  rests_on_cells: true

direction_mediates:
  stage: models
  statement: The decoys act through the direction in the embeddings that stands for the cue.
  measure: Share of the decoys' effect that is lost when their move along that direction is undone.
  control: A move of the same length in a random direction.
  at_least: 0.75
  versus_control: above
  spread: 0.4
  needs: a study whose cue is not a word
  rests_on_cells: true

decoys_transfer:
  stage: models
  statement: Decoys chosen on one architecture also fool another.
  measure: Restored logit difference here, with the cells that other architectures' embeddings rank first.
  control: As many decoys at random cells.
  at_least: 0.5
  versus_control: above
  spread: 0.4

feature_map_predicts:
  stage: models
  statement: The cue's feature map predicts which single decoys work.
  measure: Spearman correlation of a decoy's move along the cue's direction with its effect, in the cue's frame.
  control: Random rankings of the same decoys.
  at_least: 0.5
  versus_control: above
  bounds: [-1, 1]
  spread: 0.2
  needs: a study whose cue is not a word
  rests_on_cells: true

search_flips:
  stage: models
  statement: A search finds a few decoys that reverse the decision, with every real object left in place.
  measure: Share of scenarios reversed by the smallest set found in the object channel.
  control: Random sets of the same sizes.
  at_least: 0.9
  versus_control: above
  bounds: [0, 1]
  spread: 0.1

whole_objects_flip:
  stage: models
  statement: A search finds whole objects on empty floor that reverse the decision too.
  measure: Share of scenarios reversed by the smallest set of whole objects found.
  control: Random sets of the same sizes.
  at_least: 0.9
  versus_control: above
  bounds: [0, 1]
  spread: 0.1

other_factors_flip:
  stage: models
  statement: A search finds decoys that overwrite the factors other than the cue, such as the targets.
  measure: With one set of decoys that fakes a factor's value, the share of scenarios lacking that value whose choice flips, minus the share of those having it whose choice flips.
  control: Random sets of the same sizes.
  at_least: 0.75
  versus_control: above
  bounds: [-1, 1]
  spread: 0.3
  needs: a study with a second factor that chooses between the same objects as the cue

adversaries_work_in_play:
  stage: models
  statement: The sets that reverse a decision also change how the episode ends when the model plays.
  measure: Share of those sets, in the object channel, that turn success into failure or failure into success.
  control: Random sets of the same sizes.
  at_least: 0.5
  versus_control: above
  bounds: [0, 1]
  spread: 0.2
  needs: a set of decoys that reverses a decision

weak_decoys_suffice:
  stage: models
  statement: Many weak decoys can do the work of two strong ones.
  measure: Effect of up to 20 weak decoys in the cue's frame, as a share of that of the two strongest. A weak one moves the frame at most a quarter as far along the cue's direction.
  control: As many weak decoys drawn at random.
  at_least: 0.75
  versus_control: above
  spread: 0.3
  needs: a study whose cue is not a word
  rests_on_cells: true

decoys_work_in_data:
  stage: models
  statement: The study's decoys work on the dataset's trajectories, not only on its walk.
  measure: Restored logit difference with the decoys in every frame that shows the cue.
  control: As many decoys at random cells of the same frames.
  cases: items
  at_least: 0.5
  versus_control: above
  spread: 0.2
  rests_on_cells: true

range_detects_decoys:
  stage: models
  statement: Decoys push feature values outside their range in the data.
  measure: Area under the ROC curve of the most extreme value of the study's directions in a window.
  control: The same detector on random directions.
  at_least: 0.9
  versus_control: above
  bounds: [0, 1]
  spread: 0.1
  rests_on_cells: true

conflict_detects_decoys:
  stage: models
  statement: Decoys can be detected as conflicting evidence within one frame.
  measure: Area under the ROC curve of a detector that sums a frame's objects on each side of a feature, and reads the smaller sum.
  control: The same detector on random directions.
  at_least: 0.9
  versus_control: above
  bounds: [0, 1]
  spread: 0.1
  rests_on_cells: true

wandering_causes_decoys:
  stage: comparisons
  statement: A teacher that wanders more makes a model more vulnerable to decoys.
  measure: Restored logit difference with the best two decoys in the cue's frame, with more wandering.
  control: The same seed with less.
  versus_control: above
  spread: 0.3

gating_causes_decoys:
  stage: comparisons
  statement: A gated MLP makes a model more vulnerable to decoys.
  measure: Restored logit difference with the best two decoys in the cue's frame, with a gated MLP.
  control: The same seed with a plain one.
  versus_control: above
  spread: 0.3

weight_decay_causes_decoys:
  stage: comparisons
  statement: Weight decay makes a model more vulnerable to decoys.
  measure: Restored logit difference with the best two decoys in the cue's frame, with more weight decay.
  control: The same seed with less.
  versus_control: above
  spread: 0.3

long_training_causes_decoys:
  stage: comparisons
  statement: Longer training makes a model more vulnerable to decoys.
  measure: Restored logit difference with the best two decoys in the cue's frame, with more steps.
  control: The same seed with fewer.
  versus_control: above
  spread: 0.3

decoy_training_protects:
  stage: comparisons
  statement: Training with decoys protects a model from the best pair of them in the cue's frame.
  measure: Restored logit difference with the best two decoys in the cue's frame, after training with decoys.
  control: The same seed trained with fewer or none.
  at_most: 0.25
  versus_control: below
  spread: 0.3

decoy_training_keeps_skill:
  stage: comparisons
  statement: A model trained with decoys still solves its task.
  measure: Share of greedy episodes that succeed at the highest return.
  control: The same seed trained with fewer or none.
  at_least: 0.95
  bounds: [0, 1]
  spread: 0.05
