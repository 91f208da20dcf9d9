# What must be true for each claim to hold; docs/claims.md explains the criteria.
# The margins keep a tie with the control, as when the cause has no effect, from holding by chance.

wormhole_fold:
  stage: worlds
  statement: A teleporter folds the 3D view so that its two pads nearly touch.
  measure: Distance between the pads in 3D, over the diameter.
  control: The same world without the teleporter.
  at_most: 0.25
  versus_control: below
  margin: 0.05
  bounds: [0, 1]
  spread: 0.02

wormhole_paths:
  stage: worlds
  statement: Distances in the 3D view rank pairs of cells as their shortest paths do, teleporter included.
  measure: Spearman correlation of 3D distance with path length.
  control: The world without the teleporter, against those same path lengths.
  at_least: 0.85
  versus_control: above
  margin: 0.02
  bounds: [-1, 1]
  spread: 0.01

black_hole_funnel:
  stage: worlds
  statement: When walkers are pulled towards the centre, the 3D view becomes a funnel.
  measure: Distance of the centre from the plane of the rim, in rim radii.
  control: The same world without the pull.
  at_least: 1
  versus_control: above
  margin: 0.25
  bounds: [0, null]
  spread: 0.2

rooms_cluster:
  stage: worlds
  statement: Walls make the cells of each room a tighter group than the same cells are on an open floor.
  measure: Silhouette of the rooms, by the angles between full vectors.
  control: The same cells without the inner walls.
  at_least: 0.25
  versus_control: above
  margin: 0.02
  bounds: [-1, 1]
  spread: 0.02

rooms_orthogonal:
  stage: worlds
  statement: Rooms that share a door have embeddings at right angles, more nearly so than with no walls.
  measure: Mean distance from 90° of the angles between adjacent rooms' full vectors, in degrees.
  control: The same cells without the inner walls.
  article: 0
  source: the post on random walks, which judges by eye
  at_most: 10
  versus_control: below
  margin: 2
  bounds: [0, 90]
  spread: 1

rooms_orthogonal_3d:
  stage: worlds
  statement: Rooms that share a door are at right angles in the 3D view, more nearly so than with no walls.
  measure: Mean distance from 90° of the angles between adjacent rooms in 3D, in degrees.
  control: The same cells without the inner walls.
  article: 0
  source: the post on random walks, which judges by eye
  at_most: 10
  versus_control: below
  margin: 2
  bounds: [0, 90]
  spread: 2

doors_between:
  stage: worlds
  statement: A door's embedding lies at about 45° from both its rooms, and nearer to that than the same cell's does with no walls.
  measure: Mean distance from 45° of the angles between a door and its rooms, in degrees.
  control: The same cells without the inner walls.
  article: 0
  source: the post on random walks, which judges by eye
  at_most: 10
  versus_control: below
  margin: 2
  bounds: [0, 135]
  spread: 1

rooms_found:
  stage: worlds
  statement: Clustering the embedding finds the map's rooms, and better than clustering coordinates does.
  measure: Adjusted Rand index of the found rooms against the map's.
  control: Ward's clustering of the cells' coordinates.
  at_least: 0.9
  versus_control: above
  bounds: [-1, 1]
  spread: 0.03

doors_found:
  stage: worlds
  statement: The map's doors can be found as the cells whose embeddings lie midway between two rooms.
  measure: F1 of the found doors against the map's.
  control: As many random cells.
  at_least: 0.9
  versus_control: above
  bounds: [0, 1]
  spread: 0.1

routes_arrive:
  stage: worlds
  statement: A navigator that sees only embeddings learnt from walks reaches a goal within three times the fewest moves.
  measure: Share of trips between random cells that arrive.
  control: The same navigator, with the embeddings shuffled among the cells.
  cases: items
  at_least: 0.9
  versus_control: above
  margin: 0.1
  bounds: [0, 1]
  spread: 0.03

routes_short:
  stage: worlds
  statement: That navigator's routes are nearly the shortest.
  measure: Moves taken, divided by the fewest possible; a trip that does not arrive counts as three.
  control: The same navigator, with the embeddings shuffled among the cells.
  cases: items
  at_most: 1.2
  versus_control: below
  margin: 0.1
  bounds: [1, 3]
  spread: 0.03

options_help:
  stage: worlds
  statement: In learning the way to one goal, options that lead to the found doors save more steps than their random walks took.
  measure: Steps that Q-learning needs with no options, divided by the steps with options and their walks.
  control: Options that lead to random cells.
  at_least: 1
  versus_control: above
  bounds: [0, null]
  spread: 0.1

options_repay:
  stage: worlds
  statement: Over 100 goals, an option that navigates back to a found goal saves more steps of learning than its random walks took.
  measure: Steps to learn 100 goals with the option and its walks, divided by the steps with no options.
  control: The same option, with the embeddings shuffled among the cells.
  at_most: 1
  versus_control: below
  margin: 0.1
  bounds: [0, null]
  spread: 0.3

clusters_modular:
  stage: worlds
  statement: The embedding's clusters hold more of the graph's links than they do in a random graph with the same degrees.
  measure: Modularity of the clusters.
  control: Clusters found in the same way after the links are rewired at random.
  versus_control: above
  margin: 0.05
  bounds: [-1, 1]
  spread: 0.05

paths_differ:
  stage: worlds
  statement: The recorded paths give other embeddings than a random walker does on the same ground.
  measure: Mean cosine, over visits, between a node's embedding and the random walker's expected one.
  control: The lowest of up to 19 sets of random walks with the same starts and lengths as the recorded paths.
  versus_control: below
  margin: 0.02
  bounds: [-1, 1]
  spread: 0.02
