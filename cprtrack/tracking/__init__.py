"""One video from start to end. `run` is the way in, and a video goes down through these once:

    settings     the keywords, checked and sorted; with `recipe` and `stage_objects`
    job          the video with its settings, and what is learned about it; with `survey`
    assembly     the stages that the settings ask for; with `built_in` and `factories`
    checkpoints  saving the run, so that it can be resumed
    result       the result's files and its record

`check` draws what a run would see. `predict` poses unordered images, with `stills`.
"""
