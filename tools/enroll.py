"""The gallery enrolment CLI, from a checkout: `python tools/enroll.py NAME FILE...` is `edgeface enroll`."""

import sys

from edgeface.cli import main

if __name__ == "__main__":
    sys.argv.insert(1, "enroll")
    main()
