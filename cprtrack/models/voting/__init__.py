"""Pose from local features: a generalised Implicit Shape Model (Demirdjian, Urtasun and Wilkens).

features   finds and describes the small, distinctive spots of an image
database   matches each with patches of labelled animals, and turns each match into a vote for a pose
density    finds the poses that many votes agree on
voter      the trained model, which runs those three steps
storage    writes and reads it
"""
