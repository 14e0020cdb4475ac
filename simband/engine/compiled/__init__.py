"""The compiled engine. Nothing else in simband imports numba.

An object is set up in Python. `CompiledTwin` copies its attributes into a numba struct and compiles
its methods against that struct, so no rule is written twice.
"""

from simband.engine.compiled import hints, review  # noqa: F401  (importing tells numba of them)
from simband.engine.compiled.loop import CompiledEngine
from simband.engine.compiled.twins import CompiledTwin

__all__ = ["CompiledEngine", "CompiledTwin"]
