# What `--preset fast` sets on every stage of a type.
cfgrbm: {}
