# Sorokin's model and data, trained on the exact posterior of the label and a little of Algorithm 1.
model: digits
objective: hybrid
generative_weight: 0.01
epochs: 10
