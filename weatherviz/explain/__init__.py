"""Heatmaps, and what the papers' blocks do inside a running network."""
