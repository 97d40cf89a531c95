"""A trial: its protocol, its members, its state and its history."""
