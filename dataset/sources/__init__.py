"""Questions and answers from files: tables and dumps."""
