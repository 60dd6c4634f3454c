"""Node runs this file by its path, so that the hooks get this copy of the library, whatever is installed."""

import os
import sys

if __name__ == "__main__":
    if tuple(sys.version_info) < (3, 10):
        sys.exit("hookbus needs Python 3.10 or later, and this is " + sys.version.split()[0] + ".")
    folder = os.path.dirname(os.path.realpath(__file__))
    sys.path[:] = [os.path.dirname(folder)] + [path for path in sys.path if os.path.realpath(path) != folder]
    from hookbus._child import main

    del sys.path[0]
    main(*sys.argv[1:])
