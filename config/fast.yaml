# What `--preset fast` sets on every stage of a type.
cfgrbm: {finest_level: 1, dense_level: 1, choices: 2, probes: 8, two_way_level: 3, fill_level: 3}
