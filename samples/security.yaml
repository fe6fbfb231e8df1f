# Who came in and who went out, with a clip of each visit.
#
#     kinegate run rtsp://camera/stream -c samples/security.yaml
#
# The coordinates are for a 640x360 frame. To find your own: kinegate run INPUT -o still.png
version: 1
stages:
  clip:     {type: source}
  patches:  {type: patches, from: clip}
  velocity: {type: cfgrbm, from: patches}
  camera:   {type: camera, from: [clip, velocity]} # Takes out a mast's sway.
  light:    {type: lighting, from: [clip, velocity]}

  objects:
    type: objects
    from: camera
    ignore:
      clock: [0, 0, 200, 30] # Two corners make a rectangle.

  watch:
    type: zones
    from: [velocity, camera, objects]
    zones:
      porch: [220, 60, 420, 60, 460, 340, 180, 340]
    lines:
      door: [320, 60, 320, 340] # Upright, so crossings are `left` and `right`.
    min_size: 24 # Pixels. Leaves out insects and birds.
    hold: 3      # A pause shorter than this many seconds is the same visit.

  log:
    type: events
    from: [watch, light, velocity]
    path: events.jsonl
    types: [motion_start, motion_end, cross, lighting, signal_lost, signal_back]

  # Name `clip` in place of `picture` to save the footage unmarked.
  picture:  {type: overlay, from: [clip, objects, watch], view: [objects], legend: false}
  visits:   {type: clips, from: [picture, watch], path: visits/%06d.mp4, lead_in: 2}

  # Any program can stand here. It gets the record on standard input, and no shell is involved.
  alert:    {type: command, from: watch, types: [cross], run: [tee, -a, crossings.jsonl]}
