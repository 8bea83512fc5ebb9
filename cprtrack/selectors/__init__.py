"""The selector stage: from each animal's candidate poses to its one pose in each frame.

`kalman` holds the default selector, and is the place to start reading. Its parts are:

    motion          where each track is expected next
    choice          each track's best candidate
    neighbours      the joint choice of tracks that are close together
    heading         which end is the head
    identity        which track is which animal, with the help of `appearance`
    held            the frames that wait for later evidence
    heading_doubts  the episodes in which the heading was unsure

`single_frame` holds the paper's selectors, which use no time.

Evidence, gains and costs are all in log odds, so they add up.
A cost of 1 makes a reading e times less likely.
"""
