"""The TOML presets. `default.toml` holds every default; the others hold what they change."""

from pathlib import Path

PRESETS = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}
