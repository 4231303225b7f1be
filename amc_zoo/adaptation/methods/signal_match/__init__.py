"""The default adaptation method and its stages."""
