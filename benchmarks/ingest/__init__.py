"""Benchmark ingest and reads against Phoenix and MLflow. docs/benchmarks.md has the results."""
