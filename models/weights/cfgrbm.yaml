# The built-in velocity model.
model: cfgrbm
scenes: 1000
steps: 30000
