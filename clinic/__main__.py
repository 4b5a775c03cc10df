import multiprocessing
import sys

from clinic.cli import main

if __name__ == "__main__":
    multiprocessing.freeze_support()  # a frozen build starts its web worker and training runs through here
    sys.exit(main())
