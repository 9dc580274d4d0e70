"""What a search finds out about its own data, and does again in that light."""
