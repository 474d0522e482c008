"""Alerts, and their delivery to a webhook."""
