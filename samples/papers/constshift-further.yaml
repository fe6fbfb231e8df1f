# constshift-predictive.yaml with more of everything, for half of the paper's error.
model: sequence
data: {kind: shifts, train: bsds/train, test: bsds/val, range: 3}
sequences: 0
whitening: {variance: 0.99}
saturation: 1
first: {factors: 768, units: 384}
prediction: {steps: [10000], rate: 0.004, tolerance: 0.1}
batch: 384
decay: 0.05
