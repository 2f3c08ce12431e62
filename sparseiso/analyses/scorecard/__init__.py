"""From a fit to its score card. Start at `run`."""
