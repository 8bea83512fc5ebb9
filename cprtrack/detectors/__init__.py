"""Stages that say where animals may be."""
