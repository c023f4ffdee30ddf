"""Running trained networks: weight files, back ends and the detector."""
