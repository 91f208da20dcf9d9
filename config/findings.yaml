# The runs behind docs/findings.md: `./run gridlens --configfile config/findings.yaml`, and then
# `./run gridlens tables docs/findings.md`. It trains 20 models, of about a minute each.
results: results/findings

datasets:
  memory: {task: memory}

models:
  authors:
    checkpoint: https://raw.githubusercontent.com/jbloomAus/DecisionTransformerInterpretability/ee55df35cdb92e81d689c72fb9dd5a7252893363/models/MiniGrid-MemoryS7FixedStart-v0/MemoryGatedMLP.pt
    sha256: 0cff2a1214e385ecaef4714a4fd65b9d1729c3588070d72103e169728f2ea2d4
    dataset: memory
    research: {parts: []} # no defence
  memory_dt: &ten
    dataset: memory
    seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
    figures: false # those over all seeds are still drawn
    research: {parts: []}
  memory_gated: {<<: *ten, mlp: gated}
