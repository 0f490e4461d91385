"""OTLP codecs: decompression, size checks, protobuf and JSON. `traces.ingest` has the endpoints."""
