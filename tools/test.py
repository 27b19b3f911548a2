"""Score a checkpoint: `mmplant test` with a config, for mim and the distributed launchers."""

import sys
from argparse import ArgumentParser

from mmplant import cli
from mmplant.cli.test import add_config_arguments

if __name__ == "__main__":
    add_config_arguments(parser := ArgumentParser(description=__doc__))
    sys.exit(cli.run(parser))
