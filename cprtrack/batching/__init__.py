"""Track many videos."""
