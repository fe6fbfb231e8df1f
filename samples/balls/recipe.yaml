# For run.sh: a small model that learns from the videos in the folder `train`.
model: sequence
data: {kind: clips, train: train, size: 20}
sequences: 0
whitening: {variance: 0.997, noise: 1, normalise: false}
pairs: changes
saturation: 1
first: {factors: 384, units: 128}
second: {factors: 64, units: 32}
batch: 64
prediction:
  steps: [6000, 0, 2500, 0, 0, 1000]
  rate: 0.003
  emphasis: 1
  tolerance: 0.02
  discount: 0.6
scoring: {rollouts: 200, ahead: 6}
