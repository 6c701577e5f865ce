"""What a policy does beyond one cut: for two classes, and for many."""
