# Hydra's own settings. Each command manages its folder, so Hydra writes no logs or copies of the config.
defaults:
  - override hydra/hydra_logging: none
  - override hydra/job_logging: none
  - _self_

hydra:
  output_subdir: null
  run:
    dir: .
  sweep:
    dir: ${oc.select:run_dir,.}
    subdir: .
  job:
    chdir: false
