"""What every layer uses: errors, exact numbers, limits, files, time limits, compiling and the float pivot."""
