"""Benchmarks. Each module in `bench.lines` measures lines beside their baselines in one run."""
