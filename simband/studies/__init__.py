"""Many experiments at once: scenarios, sweeps and tuning."""
