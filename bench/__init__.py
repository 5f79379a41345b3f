"""Measurements of our stack beside its peers; docs/performance.md has the method."""
