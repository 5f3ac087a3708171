"""Opens the window of CSB Lab: ``uv run main.py [FILE]``."""

import sys

from csb_gui.launch import main

if __name__ == "__main__":
    sys.exit(main())
