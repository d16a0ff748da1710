import sys

from skcuda_c._cli import main

if __name__ == "__main__":
    sys.exit(main())
