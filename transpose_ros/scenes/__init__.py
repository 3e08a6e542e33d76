"""Procedural orchards and tables, with exact truth."""
