"""What every layer may use: errors, the codec, plug-ins, array helpers and the servers' addresses."""
