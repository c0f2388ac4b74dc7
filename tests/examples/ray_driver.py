"""Usage: ray_driver.py NOTES EXAMPLE ARGUMENT...

Runs the example on a cluster of its own, with a pipeline that notes what each worker does.
"""

import os
import runpy
import signal
import sys
import tempfile
from pathlib import Path
from unittest import mock

NOTES = Path(sys.argv[1])


def stay_on_this_machine(home):
    """Ray reads some of this when it is imported, and its processes inherit it."""
    for name in list(os.environ):
        if name.startswith(("RAY_", "OMP_")) or name.lower().endswith("_proxy"):
            del os.environ[name]
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    # Else Ray finds its address by opening a socket towards a public name server, even if it is
    # told to use 127.0.0.1.
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    os.environ["HOME"] = home  # Ray keeps settings there.


def start_cluster(home):
    import ray

    # Even with no dashboard and no statistics, the dashboard's process would be started, and ask
    # the clouds' metadata addresses where it is. No option prevents that. TPUs are asked about too.
    with mock.patch.object(ray._private.node.Node, "start_api_server"):
        ray.init(
            "local",
            num_cpus=2,
            num_gpus=0,
            resources={"TPU": 0},
            object_store_memory=100 << 20,
            include_dashboard=False,
            _temp_dir=home,
        )
    assert [node["NodeManagerAddress"] for node in ray.nodes()] == ["127.0.0.1"]
    return ray


def watch_pipelines():
    import tenon

    class Watched(tenon.Pipeline):
        calls = 0

        def __setstate__(self, state):
            super().__setstate__(state)
            with (NOTES / "loads").open("a") as loads:
                print(os.getpid(), self.threads, file=loads)

        def __call__(self, image):
            """The first worker to reach its sixth image stops there, in its second batch."""
            self.calls += 1
            if self.calls == 6:
                try:
                    (NOTES / "stopped").symlink_to(str(os.getpid()))
                except FileExistsError:
                    pass
                else:
                    while True:
                        signal.pause()
            return super().__call__(image)

    def make(*arguments, **recipe):
        tenon.Pipeline = Watched.__base__  # Pickling finds the class by this name.
        return Watched(*arguments, **recipe)

    tenon.Pipeline = make


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("terminated"))
    # Not under NOTES, since the paths of Ray's sockets must be short.
    with tempfile.TemporaryDirectory(prefix="ray", dir="/tmp", ignore_cleanup_errors=True) as home:
        stay_on_this_machine(home)
        ray = start_cluster(home)
        try:
            watch_pipelines()
            sys.argv = sys.argv[2:]
            runpy.run_path(sys.argv[0], run_name="__main__")
        finally:
            ray.shutdown()
