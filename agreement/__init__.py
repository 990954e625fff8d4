"""From annotations to verdicts and merged spans."""
