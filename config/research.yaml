# Past the article: `./run gridlens --configfile config/research.yaml`. See docs/research.md.
results: results/research

datasets:
  memory: {task: memory}
  memory_direct: {task: memory, teacher: {direct: 1, wander: 0, look_back: 0, time_out: 0}}

  # Other tasks.
  # Without long detours, some views of the cue occur in only one start, and are learned by heart.
  memory_s7: &stock_memory
    task: MiniGrid-MemoryS7-v0
    episodes: 20000
    teacher: {direct: 0.5, wander: 0.5, max_wander: 20, wrong_target: 0, move_objects: 0}
  memory_s9: {<<: *stock_memory, task: MiniGrid-MemoryS9-v0}
  memory_s11: {<<: *stock_memory, task: MiniGrid-MemoryS11-v0}
  memory_s13: {<<: *stock_memory, task: MiniGrid-MemoryS13-v0}
  empty: {task: MiniGrid-Empty-Random-6x6-v0, episodes: 4000}
  door_key: {task: MiniGrid-DoorKey-8x8-v0, episodes: 10000, layouts: 500}
  # With only 12 layouts to learn from, long detours supply the other views.
  lava_gap:
    task: MiniGrid-LavaGapS7-v0
    episodes: 20000
    teacher: {direct: 0.1, wander: 0.9, max_wander: 16, wrong_target: 0}

models:
  authors:
    checkpoint: https://raw.githubusercontent.com/jbloomAus/DecisionTransformerInterpretability/ee55df35cdb92e81d689c72fb9dd5a7252893363/models/MiniGrid-MemoryS7FixedStart-v0/MemoryGatedMLP.pt
    sha256: 0cff2a1214e385ecaef4714a4fd65b9d1729c3588070d72103e169728f2ea2d4
    dataset: memory
    research: {}
  base: {dataset: memory, seeds: [0, 1, 2, 3, 4], research: {}}

  # Each changes one setting of `base`, and is compared with it seed by seed.
  no_wandering: &varied
    dataset: memory_direct
    seeds: [0, 1, 2, 3, 4]
    figures: false
    research: {parts: [causes]}
  gated: {<<: *varied, dataset: memory, mlp: gated}
  no_weight_decay: {<<: *varied, dataset: memory, weight_decay: 0}
  longer: {<<: *varied, dataset: memory, steps: 12000}
  with_decoys: {<<: *varied, dataset: memory, decoys: {share: 0.5}}

  # Small models for the other tasks.
  empty: &small
    dataset: empty
    width: 48
    context: 2
    steps: 1000
    batch_size: 32
    learning_rate: 2e-3
    from_end: 0
    lower_returns: false
    seeds: [0, 1, 2]
    snapshots: 1
    figures: false
    play_episodes: 300
    research: {parts: []} # no defence
  door_key: {<<: *small, dataset: door_key, context: 4, steps: 3000}
  lava_gap: {<<: *small, dataset: lava_gap, context: 1, steps: 4000, weight_decay: 3, mirror: true}
  memory_s7: &remembering
    <<: *small
    dataset: memory_s7
    context: 7
    steps: 5000
    from_end: 0.9
    weight_decay: 0.5
    shared_channels: true
  memory_s9: {<<: *remembering, dataset: memory_s9, context: 9}
  memory_s11: {<<: *remembering, dataset: memory_s11, context: 10}
  memory_s13: {<<: *remembering, dataset: memory_s13, context: 12}
