"""A finished pose CSV: reading it, correcting it, and measuring behaviour from it."""
