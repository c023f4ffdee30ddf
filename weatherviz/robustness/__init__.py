"""What models lose as conditions worsen."""
