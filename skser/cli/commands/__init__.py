"""A module for each command, whose `run` takes the arguments and returns the exit status."""
