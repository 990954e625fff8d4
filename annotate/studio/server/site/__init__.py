"""What runs inside the server, around Label Studio: access control, the pages that let people in, and the screen on
which they work. Only `launch` loads it, once Django is set up."""
