# As coil20.yaml, but on whole frames, as in the paper. 16 objects are too few for that.
model: sequence
data: {kind: clips, train: coil20/train, test: coil20/test, size: 96}
sequences: 6000
whitening: {components: 200, variance: 0.995, noise: 1, normalise: false}
pairs: changes
first: {factors: 256, units: 64}
second: {factors: 64, units: 32}
prediction: {steps: [1000, 300], rate: 0.003, emphasis: 1, baseline: true}
scoring: {rollouts: 300}
