"""What every stage shares: records, text, input files, the recipe and the workspace."""
