"""What a fit found, in the user's names and units. Plain data, which the summary shows and a file stores."""
