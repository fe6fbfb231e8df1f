# Michalski et al., table 2: accelerating shifts, scored before and after predictive training.
model: sequence
data: {kind: shifts, train: bsds/train, test: bsds/val, range: 3, accelerate: true}
sequences: 0
whitening: {variance: 0.95}
saturation: 2
first: {factors: 1536, units: 192, steps: 1500, rate: 0.004, noise: 0.5}
second: {factors: 256, units: 128, steps: 1000, rate: 0.003, noise: 0.5}
prediction: {steps: [36000], rate: 0.003, emphasis: 0.3, tolerance: 0.3}
batch: 512
decay: 0.05
