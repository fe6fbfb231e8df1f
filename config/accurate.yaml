# What `--preset accurate` sets on every stage of a type.
cfgrbm: {}
