"""With this folder on PYTHONPATH, a deprecation that cprtrack's own code causes is an error."""

import warnings

for category in (DeprecationWarning, PendingDeprecationWarning, FutureWarning):
    warnings.filterwarnings("error", category=category, module="cprtrack")
