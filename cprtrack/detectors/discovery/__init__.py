"""Find out what the animal of a video looks like, from a sample of its frames.

sample      the frames, on grids of any coarseness
guesses     many simple guesses at which cells are the animal's: darker, lighter, or changed in any way
regions     the connected regions of a guess, measured
evidence    how well those regions behave like so many animals
refining    from a guess to a background and a classifier, and from those to a better guess
search      all of these together: the evidence chooses, or says that the video cannot tell
"""
