"""Learn a model from a video alone, with labels read off the silhouettes of lone animals."""
