"""The score: how likely a question and an answer are to give a multi-span example."""
