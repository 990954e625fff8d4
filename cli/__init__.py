"""The `build-dataset` command: the one place that joins the stages and prints."""
