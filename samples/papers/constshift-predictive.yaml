model: sequence
data: {kind: shifts, train: bsds/train, test: bsds/val, range: 3}
first: {factors: 256, units: 256}
prediction: {steps: [4000], rate: 0.003}
