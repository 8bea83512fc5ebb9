"""A result on disk: the names of its files, making it safely, reading it and correcting it."""
