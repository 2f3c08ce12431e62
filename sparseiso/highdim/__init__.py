"""Linear methods for many more predictors than rows, behind the same formulas as `sparse_isoreg`.

Each returns a `LinearResults` with ``params``, ``selected``, ``settings``, ``predict``, ``summary()`` and
``cross_validate()``. A tuning argument takes a number, or "cv" to have it chosen in ten folds with all screening
inside them.
"""

from sparseiso.highdim.methods import forward_stagewise, preconditioned_lasso, ridge, supervised_pc, thresholded_pls

__all__ = ["forward_stagewise", "preconditioned_lasso", "ridge", "supervised_pc", "thresholded_pls"]
