"""The classes of fitted models. Their methods check arguments, and forward to `model/`, `analyses/` and `export/`."""
