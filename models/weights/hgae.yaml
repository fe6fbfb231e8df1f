# The built-in predictor.
model: hgae
steps: 3000
horizon: 1
pretraining: 100
