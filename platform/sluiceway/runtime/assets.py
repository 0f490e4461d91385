from hashlib import sha256
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path


def compute_static_fingerprint() -> str:
    """Return a short hash that changes whenever any static file changes."""
    libraries = ("plotly", "django-htmx", "drf-spectacular-sidecar")
    digest = sha256(" ".join(map(version, libraries)).encode())
    for file in sorted(Path(str(files("frontend")), "static").rglob("*.*")):
        digest.update(file.read_bytes())
    return digest.hexdigest()[:10]
