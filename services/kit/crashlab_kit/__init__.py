"""What every service shares: settings, errors, the gRPC server, channels and telemetry."""
