# The built-in velocity model. docs/models.md has the command.
model: cfgrbm
scenes: 2000
calibration_scenes: 200
steps: 100000
rate: 0.007
error_weight: 3
