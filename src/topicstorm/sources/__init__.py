"""Where posts come from: files, Python iterables and Kafka."""
