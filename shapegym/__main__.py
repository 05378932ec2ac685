"""`python -m shapegym` is the `shapegym` command."""

from shapegym.cli import main

if __name__ == "__main__":
    main()
