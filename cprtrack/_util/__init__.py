"""Plumbing that knows nothing of animals: compiling, threads, files, text and tables."""
