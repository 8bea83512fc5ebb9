"""Pose tracking of mice and fish by Cascaded Pose Regression.

`__init__.pyi` lists the public names. Each is loaded when it is first used, so importing is quick.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
