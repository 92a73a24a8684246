"""Times segbin against its peers and the memory limit. See `./dev bench --help`."""
