# Michalski et al., table 2: accelerating rotations, scored before and after predictive training.
model: sequence
data: {kind: rotations, train: bsds/train, test: bsds/val, range: 15, accelerate: true}
first: {factors: 512, units: 256, steps: 1500, rate: 0.004, noise: 0.5}
second: {factors: 512, units: 256, steps: 1000, rate: 0.003, noise: 0.5}
prediction: {steps: [3000, 2000], rate: 0.002, tolerance: 0.05}
