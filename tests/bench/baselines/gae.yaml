# One layer, with about as many multiplications as the built-in predictor's two, on the same takes.
model: hgae
filmed: 560
rendered: 180
factors: 8
units: 56
second_factors: 0
second_units: 0
pretraining: 200
steps: 20000
batch: 8
rate: 0.004
horizon: 1
