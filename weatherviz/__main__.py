import sys

from weatherviz.cli import main

sys.exit(main())
