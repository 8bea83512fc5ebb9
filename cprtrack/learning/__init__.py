"""From labels, or from a bare video, to a model."""
