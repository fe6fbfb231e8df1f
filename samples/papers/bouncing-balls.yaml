# Michalski et al., section 5.4.3: three balls in a box. It needs no data.
model: sequence
data: {kind: balls, size: 30}
sequences: 0
whitening: {variance: 0.997, noise: 1, normalise: false}
pairs: changes
saturation: 1
first: {factors: 1024, units: 320}
second: {factors: 128, units: 64}
prediction:
  steps: [12000, 0, 5000, 0, 0, 2000]
  rate: 0.0025
  emphasis: 1
  tolerance: 0.02
  discount: 0.4
  wear: 0.4
scoring: {rollouts: 2000, ahead: 20}
