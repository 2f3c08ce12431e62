"""What users call: from a call's arguments to a `Design` and an `Estimator`, and on to a labelled result."""

from sparseiso.api.isoreg import cv_sparse_isoreg, sparse_isoreg

__all__ = ["cv_sparse_isoreg", "sparse_isoreg"]
