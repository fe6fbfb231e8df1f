# The built-in predictor.
model: hgae
steps: 10000
rate: 0.004
horizon: 1
pretraining: 100
