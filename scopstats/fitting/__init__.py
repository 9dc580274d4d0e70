"""The rows and the response, the current fit, and what candidates add to it."""
