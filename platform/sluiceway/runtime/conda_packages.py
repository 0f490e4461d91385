"""Install conda-forge packages into a per-user cache directory."""

import asyncio
import os
import shutil
import sys
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from sluiceway_sdk.errors import SluicewayError


def get_cache_directory() -> Path:
    if configured_path := os.environ.get("SLUICEWAY_CACHE"):
        return Path(configured_path).expanduser().resolve()
    # Postgres won't run as root, and the user it runs as can't enter root's home.
    return Path("/var/cache/sluiceway") if os.geteuid() == 0 else user_cache_path("sluiceway")


def install_packages(name: str, *specs: str) -> Path:
    """Install `specs` into the environment `name` if needed, and return its `bin` directory."""
    prefix = get_cache_directory() / "programs" / name
    specs_file, expected_specs = prefix / "installed-specs", "\n".join(specs)
    previous_umask = os.umask(0o022)
    try:
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(prefix.parent / f"{name}.lock"):
            if not specs_file.exists() or specs_file.read_text() != expected_specs:
                print(f"Downloading {', '.join(specs)} from conda-forge", file=sys.stderr)
                shutil.rmtree(prefix, ignore_errors=True)
                asyncio.run(_download_packages(prefix, specs))
                specs_file.write_text(expected_specs)
    # Rattler's errors share no base class.
    except Exception as error:
        cause = " ".join(str(error).split())
        raise SluicewayError(
            f"Could not install {', '.join(specs)} from conda-forge: {cause}"
        ) from error
    finally:
        os.umask(previous_umask)
    return prefix / "bin"


async def _download_packages(prefix: Path, specs: tuple[str, ...]) -> None:
    import rattler

    download_directory = get_cache_directory() / "downloads"
    records = await rattler.solve(
        [os.environ.get("SLUICEWAY_CONDA_CHANNEL", "conda-forge")],
        specs,
        gateway=rattler.Gateway(cache_dir=download_directory / "index", show_progress=True),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(
        records, prefix, cache_dir=download_directory / "packages", show_progress=True
    )
