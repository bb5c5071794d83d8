"""Real programs and drivers, over TCP with SCRAM, with more clients than connections."""
