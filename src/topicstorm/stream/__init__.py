"""A task's work on a Kafka stream, as steps that each end in one Redis transaction. Bolts only call them.

A step may be cut short or repeated at any point: its transaction checks that it is still the next one due.
"""
