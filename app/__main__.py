"""`python -m asd_stream` is `asd-stream`."""

from asd_stream.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
