"""Federated learning on slow, uneven devices. See docs/federated.md."""

from simband.federation.devices import Devices
from simband.federation.fleet import Bandwidth, Fleet
from simband.federation.readers import matched, read_bandwidth, read_fleet, read_shards
from simband.federation.shards import Shards
from simband.federation.training import Selection, Training

__all__ = ["Bandwidth", "Devices", "Fleet", "Selection", "Shards", "Training"]
__all__ += ["matched", "read_bandwidth", "read_fleet", "read_shards"]
