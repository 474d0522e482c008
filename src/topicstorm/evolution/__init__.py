"""The evolution stage: permanent topic ids, and what changed between windows."""
