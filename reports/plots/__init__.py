"""Figures. Importing anything here loads matplotlib, so the views do it only when a figure is drawn."""

import atexit
import os
import shutil
import tempfile

# For a user with no home folder at all, older releases of matplotlib raise instead of using a temporary one.
if os.path.expanduser("~") == "~" and not os.environ.get("MPLCONFIGDIR"):
    os.environ["MPLCONFIGDIR"] = tempfile.mkdtemp(prefix="matplotlib-")
    atexit.register(shutil.rmtree, os.environ["MPLCONFIGDIR"], ignore_errors=True)
