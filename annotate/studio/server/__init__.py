"""What runs inside Label Studio's process: access control, the pages that let people in, and the screen on which they
work. `launch` sets Django up, and only then can the rest be loaded."""
