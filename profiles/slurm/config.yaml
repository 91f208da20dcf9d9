# docs/clusters.md says what to set for your cluster. profiles/default applies too, and wins.
__use_yte__: true
__definitions__:
  - from subprocess import run
  - from snakemake_executor_plugin_slurm.job_status_query import get_min_job_age
  - |
    def status_command():
        # Asked in vain, either command makes Snakemake wait for ever: sacct needs accounting,
        # and squeue forgets a job MinJobAge after its end, with up to 180 s between questions.
        forgets = 0 < (get_min_job_age() or 0) < 240
        has_accounting = forgets and run(["sacct"], capture_output=True).returncode == 0
        return "sacct" if has_accounting else "squeue"

executor: slurm
jobs: 100
local-cores: 2
# Each retry asks for twice the memory and time, and long jobs resume.
retries: 2
latency-wait: 60
slurm-status-command: ?status_command()
slurm-init-seconds-before-status-checks: 10

# Small jobs that feed each other share a submission. Training and language models run alone, so
# that a GPU is not held for drawing and a failed figure discards no model.
groups:
  generate_dataset: dataset
  import_dataset: dataset
  export_dataset: dataset
  list_layouts: dataset
  summarise_dataset: dataset
  draw_dataset: dataset
  play_model: analysis_{name}
  draw_training: analysis_{name}
  measure_embeddings: analysis_{name}
  find_features: analysis_{name}
  try_decoys: analysis_{name}
  draw_embeddings: analysis_{name}
  draw_cue: analysis_{name}
  draw_other_subsets: analysis_{name}
  draw_decoys: analysis_{name}
  compare_models: comparison
  draw_comparison: comparison
  gather_sweep: sweep
  draw_sweep: sweep
  research_discovery: discovery
  draw_research_discovery: discovery
  draw_research_recovery: discovery
  research_search: search
  draw_research_search: search
  research_replays: replays
  draw_research_replays: replays
  research_circuits: circuits
  draw_research_circuits: circuits
  research_steering: steering
  draw_research_steering: steering
  research_returns: returns
  draw_research_returns: returns
  research_dynamics: dynamics
  draw_research_dynamics: dynamics
  research_detector: detector
  draw_research_detector: detector
  compare_causes: causes
  draw_causes: causes
  world_map: world
  world_cells: world
  world_view: world
  world_controls: world
  world_rooms: world
  world_routes: world
  world_options: world
  world_view_figures: world
  world_controls_figures: world
  world_rooms_figures: world
  world_routes_figures: world
  world_options_figures: world
  language_scores_figures: figures_{name}
  language_screen_figures: figures_{name}
  language_cues_figures: figures_{name}
  language_decoys_figures: figures_{name}
  language_steering_figures: figures_{name}
  language_patching_figures: figures_{name}
# The plugin runs a group's jobs in turn. With one turn for each submission, Snakemake asks for the
# sum of their times, and for the most memory and cores that any needs.
resources: {turns: 1}
set-resource-scopes: {turns: local}
# These join all of one entry's jobs, even those that do not feed each other.
group-components:
  analysis_{name}: 100
  figures_{name}: 100
