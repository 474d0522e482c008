"""Kafka, ZooKeeper, Storm and Redis on this machine, closed to every other."""
