import sys

from segbin._cli import main

if __name__ == "__main__":
    sys.exit(main())
