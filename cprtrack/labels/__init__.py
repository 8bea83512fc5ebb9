"""Label files, read into one data model."""
