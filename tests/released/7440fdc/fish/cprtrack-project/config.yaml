Task: cprtrack
scorer: cprtrack
date: Jan04
iteration: 0
TrainingFraction:
- 0.95
skeleton: []
project_path: /lab/fish/cprtrack-project
video_sets:
  /lab/fish/shoal.mp4:
    crop: 0, 480, 0, 360
multianimalproject: true
bodyparts: MULTI!
cprtrack:
  kind: three-part
  points: []
  axis: null
  format_version: 1
individuals:
- individual1
- individual2
multianimalbodyparts:
- snout
- neck
- waist
- tail tip
- side
uniquebodyparts: []
