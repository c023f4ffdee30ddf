"""Measurements against other tools. Run each as `python -m benchmarks.NAME` on an idle machine."""
