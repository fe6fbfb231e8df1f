# What `--preset accurate` sets on every stage of a type.
cfgrbm:
  finest_step: 4
  passes: 2
  coarse_passes: 2
  sweeps: 12
  smoothness: 0.8
  fill_level: 1
  far_cells: 4200
