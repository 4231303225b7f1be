"""Signal detection in recordings."""
