"""grpcio's `messages` and `services` for proto/ek/expert.proto."""

import importlib
import subprocess
import sys
import tempfile
from pathlib import Path

# In a process of its own: protoc's protobuf and the one in conda's PyTorch crash together.
with tempfile.TemporaryDirectory() as folder:
    flags = [f"-I{Path(__file__).parents[1] / 'proto'}", f"--python_out={folder}", f"--grpc_python_out={folder}"]
    subprocess.run([sys.executable, "-m", "grpc_tools.protoc", *flags, "ek/expert.proto"], check=True)
    sys.path.insert(0, folder)
    messages = importlib.import_module("ek.expert_pb2")
    services = importlib.import_module("ek.expert_pb2_grpc")
