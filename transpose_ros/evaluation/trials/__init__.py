"""Simulated picks: the real network on pixels, and the tracker under faults that it is not told of."""
