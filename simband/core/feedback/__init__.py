"""Kinds of feedback, a file each. A nature names the one that it gives, in ``feedback_for``."""
