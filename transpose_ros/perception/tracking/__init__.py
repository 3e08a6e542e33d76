"""Many views of each fruit, from a camera whose motion is known."""
