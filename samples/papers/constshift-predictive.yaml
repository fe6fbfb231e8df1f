# Michalski et al., table 1: constant shifts, learnt by predicting the third frame.
model: sequence
data: {kind: shifts, train: bsds/train, test: bsds/val, range: 3}
first: {factors: 256, units: 256}
prediction: {steps: [10000], rate: 0.005, tolerance: 0.2}
decay: 0.1
