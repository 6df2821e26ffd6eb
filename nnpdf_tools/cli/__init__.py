"""The command line: options in, one stage call, an exit status out."""
