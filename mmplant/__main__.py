import sys

from mmplant.cli import main

sys.exit(main())
