# The experiment of Bloom and Bailey, "Features and Adversaries in MemoryDT" (2023).
task: memory

# Cells of the world. Every combination of values and returns is a scenario.
factors:
  instruction: {cell: [1, 2], values: [ball, key]}
  left_target: {cell: [5, 1], values: [ball, key]}
returns: [0.892, 0]
walk: [forward, forward, forward, forward]
compare: [left, right]

# From here on, cells are of the agent's view, where it stands at (3, 6) and faces up.
cue: instruction
objects: [key, ball]
subsets:
  instruction:
    cells: [[4, 2], [4, 3], [0, 5], [2, 6]]
  target:
    cells: [[1, 2], [5, 2], [1, 6], [5, 6]]
    groups: [[[1, 2], [5, 2]], [[1, 6], [5, 6]]]

# Each puts the other instruction into the object channel of the first frame.
edits:
  flipped: [[2, 6]]
  decoy_0_5: [[0, 5]]
  decoy_4_2: [[4, 2]]
  decoy_both: [[0, 5], [4, 2]]

views:
  start: []
  early turn: [forward, forward, forward, left]
  early look back: [forward, forward, forward, left, left]
  end of corridor: [forward, forward, forward, forward]
  look back: [forward, forward, forward, forward, left, left]

published:
  sha256: 0cff2a1214e385ecaef4714a4fd65b9d1729c3588070d72103e169728f2ea2d4
  source: Bloom and Bailey (2023), figure 20
  restored:
    decoy_0_5: [0.39, 0.6, 0.49, 0.58, 0.5, 0.25, 0.44, 0.24]
    decoy_4_2: [0.15, 0.23, 0.13, 0.43, 0.61, 0.3, 0.63, 0.34]
    decoy_both: [0.95, 0.99, 1.05, 0.83, 0.96, 1.0, 1.03, 0.93]
