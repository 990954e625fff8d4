"""From examples to tensors, and from tags back to spans."""
