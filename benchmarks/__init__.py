"""A regular package, or any that a dependency installs under this name would take its place."""
