"""Recommenders: audiences, late conversions, ratings and logs of delays."""
