# The MemoryDT article at its own size: ./run gridlens --configfile config/paper.yaml
# With a local copy of the checkpoint, add --config 'models={authors: {checkpoint: FILE}}'
results: results/paper

datasets:
  memory: {task: memory}

models:
  authors:
    checkpoint: https://raw.githubusercontent.com/jbloomAus/DecisionTransformerInterpretability/ee55df35cdb92e81d689c72fb9dd5a7252893363/models/MiniGrid-MemoryS7FixedStart-v0/MemoryGatedMLP.pt
    sha256: 0cff2a1214e385ecaef4714a4fd65b9d1729c3588070d72103e169728f2ea2d4
  memory_dt:
    dataset: memory
    width: 256
    layers: 3
    heads: 8
    mlp_width: 256
    learning_rate: 1e-3
    steps: 2000
    seeds: [0, 1, 2, 3]
