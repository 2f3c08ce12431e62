"""The simple models that a fit is compared with, in a validation and in `compare`."""
