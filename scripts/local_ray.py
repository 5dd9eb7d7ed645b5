"""Sets the environment in which tests and benchmarks start Ray, so that it talks to this machine alone."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from huggingface_hub.constants import HF_HOME

from cince_index.files import cache_folder


@contextmanager
def loopback_only() -> Iterator[None]:
    """Give Ray a temporary home and private settings. Enter this before Ray is imported."""
    # Ray's sockets go into this folder, and a socket's path must be short.
    with TemporaryDirectory(prefix="ray", dir="/tmp", ignore_cleanup_errors=True) as home:
        # Without this file, Ray asks the clouds' metadata addresses where it runs, even with statistics off.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        settings = {
            "HOME": home,
            "HF_HOME": HF_HOME,
            "CINCE_CACHE": str(cache_folder("")),
            "RAY_TMPDIR": home,
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # Loopback, on any system.
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "",  # A cluster would report that its statistics are off.
            "RAY_DATA_PARQUET_FOOTER_NUM_ACTORS": "1",  # Not eight processes for a few small files.
            "RAY_DATA_DISABLE_PROGRESS_BARS": "1",
        }
        with patch.dict(os.environ, settings):
            os.environ.pop("RAY_ADDRESS", None)
            yield
