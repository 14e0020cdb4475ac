"""What runs leave behind: numbers, tables, figures, a report and files."""

from simband.results.data import Record
from simband.results.exhibits import Exhibit
from simband.results.result import Result, Results, Trace, load

__all__ = ["Exhibit", "Record", "Result", "Results", "Trace", "load"]
