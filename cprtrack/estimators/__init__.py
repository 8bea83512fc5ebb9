"""The estimator stage: from detections to candidate poses for each animal.

`restarts` holds the default estimator, and is the place to start reading. Its parts are:

    blobs       the detections, and which one each animal is on
    seeding     where the restarts begin
    search      running the model from those starts
    free_blobs  moving lost animals to blobs that no animal explains
    crowds      finding the animals that are missed within a shared blob

`as_detected` holds an estimator with no model, for a detector that gives poses by itself.
Both use `arena_map` to keep each animal in its own arena.
"""
