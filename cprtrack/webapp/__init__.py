"""The browser app: set up, label, train, track, review and report.

Start with `routes.py`, which lists every request that the page in `static/` makes, and who answers it.

    run, guard, routes             the server
    project, frames                the opened folder and its videos, for every screen
    setup                          the screen "Set up"
    labelling, suggestions         the screen "Label"
    plan, label_store              what is labelled, and the labels on the disk
    handles, guesses, merging      poses as points to drag, the model's guess, and two tabs on one frame
    review                         the screen "Track and review"
    tasks                          training, tracking and the report, which run in the background
"""
