# Accelerating rotations, for half of the paper's error: endless data and a smaller model.
model: sequence
data: {kind: rotations, train: bsds/train, test: bsds/val, range: 15, accelerate: true}
sequences: 0
whitening: {variance: 0.98}
saturation: 1
first: {factors: 384, units: 96}
second: {factors: 256, units: 128}
prediction: {steps: [14000], rate: 0.004, tolerance: 0.03}
decay: 0.05
