"""The browser app: a study from a folder of videos to its comparison.

Start with `routes.py`, which lists every request that the page in `static/` makes, and who answers it.

    run, guard, routes, wording       the server, and its messages
    project, catalogue, following     the opened folder, its videos, and what follows one that has moved
    frames, steps, uploads, models    pictures, undoing, imported tables, and the choice of a model
    cohort, states                    the screen "Videos"
    setup, assays, sights             the screen "Set up"
    drawing, shapes                   its shapes, for all videos or for one
    labelling, suggestions            the screen "Label"
    label_folder, label_config        where the labels lie, and DeepLabCut's settings for them
    plan, label_store                 what is labelled, and the labels themselves
    handles, guesses, merging         poses as points to drag, the model's guess, and two tabs on one frame
    review, corrections, placing      the screen "Review"
    outputs                           the screen "Results"
    tracking_queue, tasks             slow work: the videos that wait, and all else
    workers, jobs                     the processes that do it, and what runs in them
"""
