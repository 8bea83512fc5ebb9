"""Make a model, from labels or from the video itself. `run` is the way in.

Examples, cut from the labelled stills
    examples             all the examples of a set of labels
    crops                one example: a crop around an animal, or of the empty scene
    masks                which pixels of a crop are the animal, and how wide it is

Training patches, many from each example
    augment              draws batches of varied patches
    body_warp            turns, bends and mirrors an example with its labels
    image_effects        adds cables, walls, covers, noise and other light

CPR
    fit_cpr              trains the pose cascade, the verifier and the finder
    fit_keypoints        trains the keypoints' cascade and verifier
    random_starts        the random poses that those start from
    calibration          trains a model, and calibrates its confidence on held-out labels

Voting
    fit_voter            trains and calibrates a voter
    reference_patches    collects its database

For both methods
    held_out             chooses the labels to hold out, and reports the error on them
    truth                compares poses with a patch's labelled animals
    logistic_regression  turns scores into log odds

Without labels
    from_video           makes its own examples from a video, and trains CPR on them
"""
