# The built-in velocity model's networks and confidence, around the cfgRBM that cfgrbm.yaml trained.
model: cfgrbm
keep: builtin
photos: [photos, more-photos]
calibration_scenes: 520
network_rounds: 5
network_steps: 60000
