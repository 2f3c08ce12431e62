"""What can be asked of a fit. Each folder or file holds one analysis, with its computation, result, summary and plot.

`training` is the data behind a fit, and `resample` repeats the fit on parts of it.
"""
