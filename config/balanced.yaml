# What `--preset balanced` sets on every stage of a type.
cfgrbm: {}
