Task: cprtrack
scorer: cprtrack
date: Jan04
iteration: 0
TrainingFraction:
- 0.95
skeleton: []
project_path: /lab/mice/cprtrack-project
video_sets:
  /lab/mice/one.mp4:
    crop: 0, 400, 0, 300
  /lab/mice/pair.mp4:
    crop: 0, 400, 0, 300
multianimalproject: true
bodyparts: MULTI!
cprtrack:
  kind: keypoints
  points:
  - snout
  - leftear
  - rightear
  - tailbase
  axis:
  - snout
  - tailbase
  format_version: 1
individuals:
- individual1
- individual2
multianimalbodyparts:
- snout
- leftear
- rightear
- tailbase
uniquebodyparts: []
