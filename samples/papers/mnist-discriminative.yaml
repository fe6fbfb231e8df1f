# Sorokin's model and data, trained on the exact posterior of the label alone.
model: digits
objective: discriminative
epochs: 10
