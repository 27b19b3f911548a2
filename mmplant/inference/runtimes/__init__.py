"""What runs the network. Only the one in use is imported."""
