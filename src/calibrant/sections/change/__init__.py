"""What a change from one policy to another would do."""
