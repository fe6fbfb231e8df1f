# The built-in predictor. It takes about four minutes of one core, and 4 GB.
model: hgae
filmed: 560
rendered: 180
components: 24
factors: 8
units: 16
second_factors: 16
second_units: 24
pretraining: 200
steps: 20000
batch: 8
rate: 0.004
horizon: 10
