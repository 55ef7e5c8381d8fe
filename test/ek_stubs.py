"""grpcio's code for proto/ek: `messages` and `services` of protocol v0, and the same for v1 and v2."""

import importlib
import subprocess
import sys
import tempfile
from pathlib import Path

FILES = ["ek/expert", "ek/worker/v1/expert", "ek/worker/v2/computation"]

# In a process of its own: protoc's protobuf and the one in conda's PyTorch crash together.
with tempfile.TemporaryDirectory() as folder:
    flags = [f"-I{Path(__file__).parents[1] / 'proto'}", f"--python_out={folder}", f"--grpc_python_out={folder}"]
    subprocess.run([sys.executable, "-m", "grpc_tools.protoc", *flags, *(f"{file}.proto" for file in FILES)], check=True)
    sys.path.insert(0, folder)
    messages, services, v1, v1_services, v2, v2_services = (
        importlib.import_module(file.replace("/", ".") + ending) for file in FILES for ending in ("_pb2", "_pb2_grpc")
    )
