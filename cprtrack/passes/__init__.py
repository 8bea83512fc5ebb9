"""The pass stage: revise the poses of a whole video, once the stream of frames has ended."""
