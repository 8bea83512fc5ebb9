"""The report: one HTML page, and tables of measures."""
