# Michalski et al., table 2: accelerating shifts, scored before and after predictive training.
# The model predicts the frames before the three that are classified. Those after them move so fast
# that half of each is new.
model: sequence
data: {kind: shifts, train: bsds/train, test: bsds/val, range: 3, accelerate: true, backwards: true}
sequences: 0
whitening: {variance: 0.9}
saturation: 1
first: {factors: 768, units: 128, steps: 1500, rate: 0.004, noise: 0.5}
second: {factors: 256, units: 128, steps: 1000, rate: 0.003, noise: 0.5}
prediction: {steps: [0, 17000], rate: 0.004, tolerance: 0.3, hold: true}
batch: 384
decay: 0.02
