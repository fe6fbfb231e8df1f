# What `--preset accurate` sets on every stage of a type.
cfgrbm:
  finest_step: 4
  coarse_passes: 3
  smoothness: 0.8
  far_cells: 4200
