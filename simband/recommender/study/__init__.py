"""From a log to a decision: the experiments that a team needs, and their answers."""
