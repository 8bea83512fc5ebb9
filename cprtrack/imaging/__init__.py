"""Work on pictures: arenas, coarse grids, crops and drawing."""
