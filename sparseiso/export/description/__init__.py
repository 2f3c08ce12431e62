"""A fitted model as a tree of plain operations. Start at `describe`."""
