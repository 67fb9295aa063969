"""Choosing the parts that fit into the one-file report, and telling the reader what was left out.

Each section's `pack` adds its parts, unless the run has no data for it.
"""
