"""The point-cloud benchmarks: their scans, networks and scripts."""
