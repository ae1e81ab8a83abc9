"""Start a Ray cluster on loopback, print its address, and keep it until stdin closes."""

import os
import sys

import ray
from ray._private.node import Node

if __name__ == "__main__":
    # Ray's dashboard process asks the clouds' metadata addresses where it is running, even with usage reporting off.
    Node.start_api_server = lambda *_, **__: None

    os.chdir(sys.argv[1])
    cluster = ray.init("local", num_cpus=2, num_gpus=0, object_store_memory=900 << 20, _node_ip_address="127.0.0.1")
    print(cluster.address_info["gcs_address"], flush=True)
    sys.stdin.read()
    ray.shutdown()
