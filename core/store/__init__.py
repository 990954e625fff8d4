"""Reading and writing the tables through which the stages meet."""
