# Michalski et al., section 5.4.2, with COIL-20 standing in for NORBvideos: the HGAE against the GAE
# on objects that neither has seen. Both look through windows of 16 pixels, which lets them carry
# what they learn to new shapes. For other videos, set data.train and data.test.
model: sequence
data: {kind: clips, train: coil20/train, test: coil20/test, size: 96}
sequences: 0
window: 16
whitening: {variance: 0.995, noise: 0.5}
pairs: changes
first: {factors: 384, units: 96}
second: {factors: 96, units: 48}
prediction: {steps: [6000, 2000], rate: 0.003, emphasis: 1, tolerance: 0.3, baseline: true}
scoring: {rollouts: 300}
