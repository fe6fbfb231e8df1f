# Sorokin's figure 3: the hidden units of Algorithm 1 with labels, with none, and with merged ones.
model: digits
compare: [unlabelled, merged]
export_hidden: true
optimiser: sgd
rate: 0.02
clip: 0
spread: 0.05
filter_norm: 1.5
epochs: 10
curve_points: 1
