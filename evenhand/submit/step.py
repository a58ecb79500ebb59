"""The command line, as a file for spark-submit."""

import sys

from evenhand.cli import main

if __name__ == "__main__":
    sys.exit(main())
