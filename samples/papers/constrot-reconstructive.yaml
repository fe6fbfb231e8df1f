# Michalski et al., table 1: constant rotations, learnt by rebuilding each frame from the other.
model: sequence
data: {kind: rotations, train: bsds/train, test: bsds/val, range: 180}
first: {factors: 256, units: 256, steps: 10000, rate: 0.005, noise: 0.3}
decay: 0.1
