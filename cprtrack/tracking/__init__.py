"""One video from start to end: its settings, its stages, and the functions track, check and predict."""
