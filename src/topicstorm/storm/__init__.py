"""The pipeline as an Apache Storm topology."""
