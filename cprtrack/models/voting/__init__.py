"""Pose from local features: a generalised Implicit Shape Model (Demirdjian, Urtasun and Wilkens)."""
