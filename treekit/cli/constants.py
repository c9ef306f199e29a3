"""What the command needs before anything slow is imported."""

from treekit import __version__

INTERRUPTED = 130  # the status that shells give to Ctrl-C
VERSION = f"treekit {__version__}"
