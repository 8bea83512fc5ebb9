"""Many videos at once: a folder or a sheet of trials."""
