"""A Label Studio of the workspace's own: private, silent, and open by invitation only."""
