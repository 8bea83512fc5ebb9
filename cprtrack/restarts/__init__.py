"""Where the restarts of each animal begin, whatever then takes them to a pose."""
