# What `--preset accurate` sets on every stage of a type.
cfgrbm:
  finest_step: 4
  passes: 2
  coarse_passes: 2
  reach: 8
  choices: 3
  sweeps: 14
  smoothness: 0.8
  two_way_level: 1
  fill_level: 1
  far_cells: 4200
