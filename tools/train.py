"""Train a model: `mmplant train`, for mim and the distributed launchers."""

import sys
from argparse import ArgumentParser

from mmplant import cli
from mmplant.cli.train import add_arguments

if __name__ == "__main__":
    add_arguments(parser := ArgumentParser(description=__doc__))
    sys.exit(cli.run(parser))
