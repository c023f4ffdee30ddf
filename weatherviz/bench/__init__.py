"""`weatherviz bench`: our speed beside a peer's, from one run on this machine. Each measure yields lines."""
