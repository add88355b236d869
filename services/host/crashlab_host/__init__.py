"""Putting the services into processes: their wiring, a server, the embedded lab and Envoy."""
