# The best fixed blend: every control that the HGAE sets, but the same for every cell.
model: hgae
learn: blend
filmed: 168
rendered: 54
steps: 1500
batch: 8
rate: 0.03
horizon: 1
