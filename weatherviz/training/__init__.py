"""Training: samplers, losses, the optimiser and the loop."""
