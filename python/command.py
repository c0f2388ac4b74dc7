#!/usr/bin/env python3
"""Installed as `tenon`: becomes the real command, which lies in the package by its libraries."""

import importlib.util
import os
import signal
import sys

NOT_BUILT = """\
tenon: only the Python library was built, because the command could not be.
It needs pkg-config and the headers of libjpeg, libpng, libwebp, cairo, Jansson and liblzf:
    sudo apt-get install pkg-config libjpeg-dev libpng-dev libwebp-dev libcairo2-dev \\
        libjansson-dev liblzf-dev
Then install the package again, with pip's --force-reinstall and --no-cache-dir."""

if __name__ == "__main__":
    # Finding the package without importing it saves loading NumPy.
    package = importlib.util.find_spec("tenon")
    if not package or not package.submodule_search_locations:
        sys.exit(f"tenon: {sys.executable} cannot find the tenon package")
    command = f"{package.submodule_search_locations[0]}/bin/tenon"
    if not os.access(command, os.X_OK):
        sys.exit(NOT_BUILT)
    # The runtimes that pip installed for this interpreter, even if its environment is not active.
    folders = [os.environ.get("TENON_PACKAGE_PATH", ""), *sys.path]
    os.environ["TENON_PACKAGE_PATH"] = os.pathsep.join(filter(None, folders))
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and exec would pass that on.
    os.execv(command, ["tenon", *sys.argv[1:]])
