"""What every other room uses: errors, the sample record, ranks, compilation and parallel work."""
