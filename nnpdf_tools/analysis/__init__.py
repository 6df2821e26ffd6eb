"""What is computed from fitted replicas."""
