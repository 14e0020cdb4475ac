"""simband: what late feedback costs a learner, and which learner to use."""

import lazy_loader

from simband.core import migrations as _migrations

__version__ = "0.1.0"

# The public names are listed in __init__.pyi, and are imported when first used.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
_migrations.stand_in_for_old_modules()
