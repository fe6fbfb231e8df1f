# Michalski et al., table 1: constant rotations, learnt by predicting the third frame.
model: sequence
data: {kind: rotations, train: bsds/train, test: bsds/val, range: 180}
first: {factors: 256, units: 256}
prediction: {steps: [10000], rate: 0.005, tolerance: 0.05}
decay: 0.1
