"""Make a model, from labels or from the video itself."""
