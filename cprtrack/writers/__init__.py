"""Stages that store or show results."""
