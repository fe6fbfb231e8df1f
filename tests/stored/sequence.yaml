# Made sequence.safetensors. Release 0.1.0 left resumed.safetensors.checkpoint part of the way.
model: sequence
data: {kind: balls, size: 6}
whitening: {components: 12, normalise: false}
sequences: 200
batch: 16
first: {factors: 12, units: 6, steps: 100}
second: {factors: 6, units: 4}
prediction: {steps: [6000]}
scoring: {rollouts: 20}
