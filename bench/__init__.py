"""Benchmarks. bench/run is the way in, and each module of bench.cases adds cases."""
