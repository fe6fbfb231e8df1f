# Michalski et al., table 1: constant shifts, learnt by rebuilding each frame from the other.
model: sequence
data: {kind: shifts, train: bsds/train, test: bsds/val, range: 3}
first: {factors: 256, units: 256, steps: 10000, rate: 0.005, noise: 0.5}
decay: 0.1
