# As accshift.yaml, but predicting the frames after the three that are classified, as in the paper.
model: sequence
data: {kind: shifts, train: bsds/train, test: bsds/val, range: 3, accelerate: true}
sequences: 0
whitening: {variance: 0.9}
saturation: 1
first: {factors: 512, units: 256, steps: 1500, rate: 0.004, noise: 0.5}
second: {factors: 512, units: 256, steps: 1200, rate: 0.003, noise: 0.5}
prediction: {steps: [21000, 1500], rate: 0.003, tolerance: 0.3}
batch: 512
decay: 0.02
