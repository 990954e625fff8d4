"""`python -m spanmill` is `build-dataset`, for launchers that want a module."""

from .cli.main import main

if __name__ == "__main__":
    raise SystemExit(main())
