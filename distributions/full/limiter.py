"""`ratetraps.limiter` in the full distribution's wheel.

The folder of that name is left to ratetraps-limiter, since pip lets one distribution delete files
that another also owns. See distributions/limiter/README.md.
"""

from ratetraps._limiter import *  # noqa: F403
from ratetraps._limiter import __all__ as __all__
