"""The sample site that `build-dataset demo` crawls."""
