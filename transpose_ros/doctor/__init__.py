"""What `transpose doctor` checks. Each fault comes with its cure."""
