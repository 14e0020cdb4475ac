"""Read tables as users save them."""

from typing import TYPE_CHECKING

from simband.core.exports import lazily

if TYPE_CHECKING:
    from simband.files.table import FileTable as FileTable
    from simband.files.table import read_table as read_table
    from simband.networks.graph_files import read_topology as read_topology

__getattr__ = lazily(
    __name__, {"files.table": ["FileTable", "read_table"], "networks": ["read_topology"]}
)
