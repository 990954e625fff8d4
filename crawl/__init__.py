"""From sites and saved pages to threads."""
