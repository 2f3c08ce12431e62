"""The numerical methods: arrays in, arrays out. Nothing here knows of names or data frames."""
