"""The campaign: who is on the team, and who gets which item. Nothing here talks to a server."""
