"""Find out what the animal of a video looks like, from a sample of its frames.

sample     the frames, on grids of any coarseness
cues       many simple guesses at which cells are the animal's: darker, lighter, or changed in any way
regions    the connected regions of a guess, measured
reading    which of those regions are taken for the animals
evidence   how well they behave like animals
teaching   a floor and a classifier, learned from them
refining   from that classifier to a better guess
search     all of these together, ending in a few guesses with their evidence
choice     which of them to trust, if any
outcome    from the guess that was chosen to the detector's `Scene`
"""
