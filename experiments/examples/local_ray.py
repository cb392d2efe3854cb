"""A Ray cluster that stays on this machine."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch


@contextmanager
def local_ray(cpus: int) -> Iterator[str]:
    """Start Ray on 127.0.0.1, and yield its address. Ray must not have been imported yet."""
    if "ray" in sys.modules and sys.modules["ray"]._private.ray_constants.ENABLE_RAY_CLUSTER:
        raise RuntimeError("Ray was imported before local_ray, and would listen on the network")
    with tempfile.TemporaryDirectory() as home:
        # Even with usage statistics off, Ray asks cloud metadata servers where it runs, unless
        # it finds this file in its home folder.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        settings = {
            "HOME": home,
            "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"),
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # On any system, this means loopback only.
            "RAY_USAGE_STATS_ENABLED": "0",
        }
        with patch.dict(os.environ, settings):
            import ray

            cluster: Any = ray.init(
                "local", num_cpus=cpus, include_dashboard=False, object_store_memory=10**8
            )
            try:
                yield cluster.address_info["gcs_address"]
            finally:
                ray.shutdown()
