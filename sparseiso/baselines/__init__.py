"""What a fit is compared with: the baselines of a validation, and the methods of `compare`."""
