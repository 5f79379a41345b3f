"""Fill the cache now, rather than in the first test that needs each thing."""

import sys

from lab import conda, guest_image, intel, wine_prefix
from lab.cache import MissingTool

if __name__ == "__main__":
    wine_prefix.template()
    guest_image.guest_image()
    for fetch in (*conda.ALL, intel.binaries):
        try:
            fetch()
        except MissingTool as error:
            print(error, file=sys.stderr)  # The tests that need it report a skip.
