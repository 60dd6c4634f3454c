"""Node runs this file by its path, so that the hooks get this copy of the library, whatever is installed."""

import os
import sys

if tuple(sys.version_info) < (3, 10):
    sys.exit("hookbus needs Python 3.10 or later, and this is " + sys.version.split()[0] + ".")

# multiprocessing runs this file again, under another name, in each process that it spawns. Those need the library too.
folder = os.path.dirname(os.path.realpath(__file__))
sys.path[:] = [os.path.dirname(folder)] + [path for path in sys.path if os.path.realpath(path) != folder]
from hookbus._child import main  # noqa: E402

del sys.path[0]

if __name__ == "__main__":
    main(*sys.argv[1:])
