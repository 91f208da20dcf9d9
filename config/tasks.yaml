# Eight tasks, with every choice of teacher and recipe left to the defaults:
# `./run gridlens --configfile config/tasks.yaml`. docs/tasks.md has the results.
results: results/tasks

datasets:
  fetch: {task: MiniGrid-Fetch-5x5-N2-v0}
  go_to_door: {task: MiniGrid-GoToDoor-5x5-v0}
  door_key: {task: MiniGrid-DoorKey-8x8-v0}
  obstacles: {task: MiniGrid-Dynamic-Obstacles-5x5-v0}
  go_to_obj: {task: BabyAI-GoToObj-v0}
  go_to_local: {task: BabyAI-GoToLocal-v0}
  pickup_loc: {task: BabyAI-PickupLoc-v0}
  put_next: {task: BabyAI-PutNextLocalS5N3-v0}

models:
  fetch: &three {dataset: fetch, seeds: [0, 1, 2], play_episodes: 300}
  go_to_door: {<<: *three, dataset: go_to_door}
  door_key: {<<: *three, dataset: door_key}
  obstacles: {<<: *three, dataset: obstacles}
  go_to_obj: {<<: *three, dataset: go_to_obj}
  go_to_local: {<<: *three, dataset: go_to_local}
  pickup_loc: {<<: *three, dataset: pickup_loc}
  put_next: {<<: *three, dataset: put_next}
