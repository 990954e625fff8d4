"""From items to annotations, through Label Studio or files."""
