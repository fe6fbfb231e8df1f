# accshift.yaml, as near to half of the paper's error as we came. The model predicts the frames before
# the three that are classified, because those after them move so fast that half of each is new.
model: sequence
data: {kind: shifts, train: bsds/train, test: bsds/val, range: 3, accelerate: true, backwards: true}
sequences: 0
whitening: {variance: 0.96}
saturation: 2
first: {factors: 1536, units: 192, steps: 1500, rate: 0.004, noise: 0.5}
second: {factors: 192, units: 128, steps: 1000, rate: 0.003, noise: 0.5}
prediction: {steps: [0, 30000], rate: 0.003, emphasis: 0.3, tolerance: 0.3, hold: true}
batch: 512
decay: 0.05
