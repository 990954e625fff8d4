"""A release's data card: a README for the Hugging Face Hub, and Croissant metadata."""
