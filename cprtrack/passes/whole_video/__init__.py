"""The built-in pass, which settles who is who, and head and tail, with the whole video in view.

A *track* is a row of the stream's poses. It may change from one animal to another where they meet or hide.
A *tracklet* is a piece of a track that is surely one animal. The pass cuts the tracks into tracklets, learns
each animal's looks from them, and gives each tracklet an identity.

    tracklets.py     cuts a *page* of frames, about a second long, into tracklets
    links.py         the cost of one tracklet's following another
    recognition.py   the cost of a tracklet's being each animal, by its looks
    assignment.py    the identities that cost least in all
    exchanges.py     what it would cost to exchange two identities: this improves them, and measures doubt
    headings.py      head and tail along each animal's tracklets
    chapters.py      settles a few minutes at a time, so that memory stays flat
    stage.py         the pass itself
"""
