"""The configuration of the Envoy that stands in front of the services."""
