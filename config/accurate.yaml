# What `--preset accurate` sets on every stage of a type.
cfgrbm: {finest_step: 4, passes: 2, sweeps: 24, smoothness: 0.8}
