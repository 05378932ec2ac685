"""The command line, with a file for each command.

`--help` imports them all, so each imports pandas and the like only once it runs.
"""

from shapegym.cli.app import main

__all__ = ["main"]
