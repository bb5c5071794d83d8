"""A daemon is replaced or reloaded, and its clients do not notice."""
