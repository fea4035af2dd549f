import sys

from nec.cli import main

sys.exit(main())
