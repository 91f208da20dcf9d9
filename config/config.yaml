# The examples. They apply only when no --configfile is given; README.md here lists every setting.

datasets:
  memory: {task: memory}
  door_key: {task: MiniGrid-DoorKey-6x6-v0}

models:
  memory_dt: {dataset: memory, seeds: [0, 1, 2, 3, 4]}
  door_key: {dataset: door_key}

counterfactuals:
  gpt2:
    model: openai-community/gpt2
    templates: gridlens:prompts/cues.yaml
    threads: 1 # small jobs finish sooner side by side

worlds:
  open_grid: {builtin: open}
  wormhole: {builtin: wormhole}
  black_hole: {builtin: black_hole}
  four_rooms: {builtin: four_rooms}
