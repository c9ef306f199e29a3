"""`python -m treekit` is the `treekit` command."""

import sys

from treekit.cli import main

if __name__ == "__main__":
    sys.exit(main())
