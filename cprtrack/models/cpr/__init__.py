"""Cascaded Pose Regression (Dollár, Welinder and Perona, CVPR 2010), which the code calls "the paper".

CPR turns a rough guess of a pose into a good one, by repeating three steps:

1. Read the image at *control points*. They are fixed to the present guess, such as "half a body length
   ahead of the centre", and so they move and turn with it.
2. Pass those pixels through *ferns*. A fern asks up to five questions of the form "is this pixel
   brighter than that one by more than so much?". The answers pick one of 32 *bins*, and the bin's
   *leaf* holds the small correction that was best for the training samples that gave the same answers.
3. Move the guess by the sum of the ferns' corrections.

One round is a *phase*, and a *cascade* is a series of phases, each with its own points and ferns. A
*scorer* is a cascade whose leaves add up to log odds, and leave the pose where it is.

A cascade can settle on a wrong pose, so it is run from many guesses (the *restarts*), and a scorer (the
*verifier*) judges the results. Sixteen restarts are computed at once, each in one *lane* of the
processor's vector registers.

Where to read on:

    model, search, keypoints     what a trained model holds, and how the pipeline uses it
    cascade                      one cascade, as Python sees it
    kernels, pixels              the compiled code that runs it; `kernels` gives the arrays' shapes
    lanes                        the operations on 16 numbers at once, in which that code is written
    settings, training           how a cascade is learned
    boosting, random_ferns       the two ways to choose a phase's ferns
    storage                      CPR's share of a model file

The shapes of arrays use these letters, besides those of `cprtrack.records`:

    G  patches (crops of the image)      T  phases
    K  poses on each patch               P  control points in a phase
    D  columns of a pose                 M  ferns in a phase
    N  keypoints                         S  tests in a fern (its depth)
                                         O  outputs of a fern
"""
