# As 'kinegate config' of release 0.1.0 printed it. tests/test_stored.c says why it never changes.
version: 1
stages:
  clip:
    type: source
    input: clip.mp4
    start: 0
    live: false
    rate: 0
    timeout: 5
    insecure: false
    capture_rate: 0
    fov: 0
  patches:
    type: patches
    from: clip
    model: builtin
  velocity:
    type: cfgrbm
    from: patches
    model: cfgrbm.safetensors
    finest_level: 0
    finest_step: 8
    passes: 1
    reach: 3
    probes: 16
    sweeps: 12
    smoothness: 0.55
    dense_level: 0
  next:
    type: hgae
    from: [patches, velocity]
    model: hgae.safetensors
    horizon: 1
  camera:
    type: camera
    from: [clip, velocity]
    fixed: false
    least_speed: 0
  objects:
    type: objects
    from: camera
    ignore: {}
    min_travel: 0
    min_age: 0.2
    memory: 2
  frames:
    type: frames
    from: [velocity, next, camera, objects, zones]
    path: frames.jsonl
  vectors:
    type: vectors
    from: velocity
    path: vectors.npy
  events:
    type: events
    from: [zones, lighting, next, velocity]
    path: events.jsonl
    types: [motion_start, motion_end, cross, cut, lighting, surprise, signal_lost, signal_back]
  zones:
    type: zones
    from: [velocity, camera, objects]
    zones:
      door: [0, 0, 80, 0, 80, 96, 0, 96]
    lines:
      gate: [80, 0, 80, 96]
    hold: 1
    min_size: 0
    max_size: 0
    min_speed: 0
    max_speed: 0
    directions: [right, down, left, up]
    min_duration: 0
  picture:
    type: overlay
    from: [clip, velocity, next, zones]
    view: [arrows, hud]
    side_by_side: false
    relative: false
    verify: true
    full_speed: 0
    spacing: 0
    legend: true
  movie:
    type: video
    from: picture
    path: overlay.mp4
    segment: 0
    mute: false
    crf: 23
    insecure: false
    preset: veryfast
  predicted:
    type: video
    from: next
    path: predicted.y4m
    segment: 0
    mute: false
    crf: 23
    insecure: false
    preset: veryfast
  flow:
    type: flow
    from: [patches, velocity]
    path: flow/%06d.flo
  lighting:
    type: lighting
    from: [clip, velocity]
    threshold: 14
