import sys

from segbin.cann_bench._launcher import main

if __name__ == "__main__":
    sys.exit(main())
