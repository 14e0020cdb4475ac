"""Routing over a network of queues. See docs/routing.md."""

from simband.networks.flow import Flow
from simband.networks.graph_files import read_topology
from simband.networks.network import Network
from simband.networks.traffic import Bursts, Failure, Measured, Traffic
from simband.networks.traffic_files import read_traffic

__all__ = ["Flow", "Network", "Bursts", "Failure", "Measured", "Traffic"]
__all__ += ["read_topology", "read_traffic"]
