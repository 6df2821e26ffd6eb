"""What makes one replica differ from the next: its noise and its split."""
