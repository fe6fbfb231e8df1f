# The best single warp: one fixed weight for each velocity and acceleration that the HGAE weighs.
model: hgae
filmed: 560
rough: 0.15
rendered: 160
transparent: 90
learn: warp
steps: 1000
batch: 8
rate: 0.01
horizon: 1
