# How fast things flow under a microscope, in millimetres a second.
#
#     kinegate run channel.mp4 -c samples/microscope.yaml
#
# The coordinates are for a 640x360 frame. To find your own: kinegate run INPUT -o still.png
version: 1
stages:
  clip:
    type: source
    scale: 0.002 mm/px # From a picture of a stage micrometer.
    capture_rate: 200  # Frames a real second, whatever rate the file plays at.
  patches:  {type: patches, from: clip}
  velocity: {type: cfgrbm, from: patches}

  # Without `fixed`, a flow that fills the frame would be taken for a moving camera.
  camera:   {type: camera, from: [clip, velocity], fixed: true}
  objects:  {type: objects, from: camera}
  regions:
    type: zones
    from: [velocity, camera, objects]
    zones:
      inlet: [40, 100, 200, 260]
      outlet: [440, 100, 600, 260]

  # A row a frame, with columns such as zones_inlet_speed_mm_s.
  series:   {type: frames, from: regions, path: speeds.csv}
  # [frames, rows, columns, 2]: divergence and curl, a real second.
  swirl:    {type: gradients, from: velocity, path: gradients.npy}

  # A stated full speed, in mm/s, makes the colours of different runs comparable.
  picture:  {type: overlay, from: [clip, velocity, regions], view: [flow, arrows, hud], full_speed: 4}
  movie:    {type: video, from: picture, path: flow.mp4}
