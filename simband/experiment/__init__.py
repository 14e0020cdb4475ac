"""Experiments: whether their parts fit, their plan, their regret, and who computes them."""
