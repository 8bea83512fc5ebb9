"""Poses: their algebra, and the kinds of body they describe."""
