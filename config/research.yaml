# Past the article: `./run snakemake --configfile config/research.yaml`. See docs/research.md.
results: results/research

datasets:
  memory: {task: memory}
  memory_direct: {task: memory, teacher: {direct: 1, wander: 0, look_back: 0, time_out: 0}}

models:
  authors:
    checkpoint: https://raw.githubusercontent.com/jbloomAus/DecisionTransformerInterpretability/ee55df35cdb92e81d689c72fb9dd5a7252893363/models/MiniGrid-MemoryS7FixedStart-v0/MemoryGatedMLP.pt
    sha256: 0cff2a1214e385ecaef4714a4fd65b9d1729c3588070d72103e169728f2ea2d4
    dataset: memory
    research: {}
  base: {dataset: memory, seeds: [0, 1, 2], research: {}}

  # Each changes one setting of `base`, and is compared with it seed by seed.
  no_wandering: &varied
    dataset: memory_direct
    seeds: [0, 1, 2]
    figures: false
    research: {parts: [causes]}
  gated: {<<: *varied, dataset: memory, mlp: gated}
  no_weight_decay: {<<: *varied, dataset: memory, weight_decay: 0}
  longer: {<<: *varied, dataset: memory, steps: 6000}
  with_decoys: {<<: *varied, dataset: memory, decoys: {share: 0.5}}
