"""Reading a log of impressions or delays, and estimating from it."""
