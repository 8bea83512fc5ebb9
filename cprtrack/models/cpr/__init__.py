"""Cascaded Pose Regression (Dollár, Welinder and Perona, CVPR 2010): the engine and its stages."""
