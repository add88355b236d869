"""From a scenario file to the world that a run is played in."""
