"""What every other room uses: errors, checks on arguments, ranks and parallel work."""
