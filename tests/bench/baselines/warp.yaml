# The best single warp: one fixed weight for each velocity and acceleration that the HGAE weighs.
model: hgae
learn: warp
filmed: 168
rendered: 54
steps: 1500
batch: 8
rate: 0.01
horizon: 1
