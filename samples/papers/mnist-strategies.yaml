# Sorokin's figure 2: Algorithm 1, beside the conditional and the joint strategy.
model: digits
strategy: symmetric
compare: [conditional, joint]
optimiser: sgd
rate: 0.02
clip: 0
spread: 0.05
filter_norm: 1.5
epochs: 10
curve_points: 20
