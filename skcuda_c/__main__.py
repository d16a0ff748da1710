import sys

from skcuda_c._cli import main

sys.exit(main())
