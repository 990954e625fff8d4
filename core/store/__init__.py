"""Reading and writing the tables that several stages share."""
