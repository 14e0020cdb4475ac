"""Keeps Python's and numpy's meaning, to the last bit, in compiled code that a user wrote.

Where the two might part, as at an overflow, compiled code raises, and the run is played again in
Python. So nothing here has to imitate an error.
"""
