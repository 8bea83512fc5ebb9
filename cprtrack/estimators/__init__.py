"""The estimator stage: from detections to several candidate poses for each animal."""
