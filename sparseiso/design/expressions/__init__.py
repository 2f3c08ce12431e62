"""A term that is code, such as ``np.log(x)``.

`resolve` finds its names, `expression` is what is stored, and `program` runs it. `arithmetic`, `missing_values` and
`rowwise` are where it differs from the same code in pandas.
"""
