"""The node, and messages to and from the types of `perception`."""
