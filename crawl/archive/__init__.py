"""Pages as they were received: the workspace's WARC files, and pages that were saved some other way."""
