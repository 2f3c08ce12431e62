"""From a formula and a data frame to arrays and names."""
