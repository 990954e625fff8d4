"""Models in the loop: which items to annotate first, and which labels to check again."""
