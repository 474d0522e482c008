"""The command line. Each command imports its heavy libraries when it runs, so that --help is quick."""
