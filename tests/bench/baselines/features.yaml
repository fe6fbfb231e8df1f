# The design of release 0.1.0, with the built-in recipe's clips and schedule.
model: hgae
filmed: 560
rough: 0.15
rendered: 160
transparent: 90
components: 24
factors: 8
units: 16
second_factors: 16
second_units: 24
context: all
pretraining: 100
steps: 15000
batch: 8
rate: 0.007
orthogonal: true
horizon: 10
