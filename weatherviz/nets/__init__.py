"""The three networks: one file per block of each paper, on Ultralytics' blocks and head."""

import torch  # noqa: F401  # Before Ultralytics, whose import would otherwise limit torch to one thread.
