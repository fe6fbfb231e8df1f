# The built-in velocity model.
model: cfgrbm
scenes: 1500
steps: 80000
rate: 0.008
error_weight: 3
