"""The command line. Each file holds a group of commands, which leave the work to other packages."""
