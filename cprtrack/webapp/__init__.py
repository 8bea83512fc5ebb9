"""The browser app: set up, label, train, track, review and report."""
