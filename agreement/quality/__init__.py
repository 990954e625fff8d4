"""How good each annotator's work is."""
