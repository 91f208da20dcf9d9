# The article's own pipeline: Memory models on a PPO agent's episodes, beside the planner's.
# `./run gridlens --configfile config/ppo.yaml`. It trains 20 models, of about a minute each.
results: results/ppo

datasets:
  memory: {task: memory}
  learned: {task: memory, teacher: {kind: ppo}}

models:
  memory_dt: &ten {dataset: memory, seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]}
  memory_ppo: {<<: *ten, dataset: learned}
