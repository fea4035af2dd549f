"""Train, resume or demonstrate an agent; the same program as `nec train`."""

import sys

from nec.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
