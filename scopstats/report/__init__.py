"""What a reader sees of a search or a model: prose, tables and plots."""
