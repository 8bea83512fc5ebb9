"""Stages that choose among the restarts."""
