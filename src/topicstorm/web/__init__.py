"""The console, its HTTP API, the receiver, and the files that are made to be passed on."""
