"""Label Studio: its client, the push and the pull, the screens and the workspace's own server."""
