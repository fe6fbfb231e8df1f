# What `--preset fast` sets on every stage of a type.
cfgrbm: {finest_level: 1, dense_level: 1}
