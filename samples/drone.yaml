# How a flying camera moved, and what moved on the ground.
#
#     kinegate run flight.mp4 -c samples/drone.yaml
version: 1
stages:
  # The lens's horizontal field of view, in degrees, adds yaw, pitch and roll rates to the records.
  clip:     {type: source, fov: 84}
  patches:  {type: patches, from: clip}
  velocity: {type: cfgrbm, from: patches}

  # Shift, rotation and zoom for each frame, with the path so far. Check camera_lost before use.
  camera:   {type: camera, from: [clip, velocity]}
  log:      {type: frames, from: [velocity, camera], path: flight.csv}

  # Arrows leave out the camera's own motion and show only what moves by itself.
  objects:  {type: objects, from: camera}
  picture:
    type: overlay
    from: [clip, velocity, camera, objects]
    view: [arrows, objects, hud]
  movie:    {type: video, from: picture, path: flight.motion.mp4}
