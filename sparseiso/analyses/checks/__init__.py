"""Tests of a fit's assumptions: monotone effects, and proportional hazards or odds. Start at `run`."""
