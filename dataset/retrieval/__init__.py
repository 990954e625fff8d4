"""Finding the passages that may answer each question, and scoring how well a retriever does that."""
