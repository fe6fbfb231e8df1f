# The default pipeline. Flags add the outputs, and a stage that no output needs does not run.
version: 1
stages:
  clip:     {type: source}
  patches:  {type: patches}
  velocity: {type: cfgrbm}
  next:     {type: hgae}
  camera:   {type: camera}
  objects:  {type: objects}
  unusual:  {type: unusual}
