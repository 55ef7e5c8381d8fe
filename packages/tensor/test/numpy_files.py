"""NumPy's side of the npz tests. Usage: numpy_files.py load|save < JSON"""

import base64
import io
import json
import sys

import numpy as np


def load(encoded):
    arrays = np.load(io.BytesIO(base64.b64decode(encoded)))
    return {
        key: {"dtype": str(array.dtype), "shape": array.shape, "values": array.ravel().tolist()}
        for key, array in arrays.items()
    }


def save(function):
    arrays = {dtype: np.array([1, 2, 100], dtype) for dtype in ("<f4", ">f8", "i1", ">i2", "<i4", "<i8", "u1", ">u8")}
    arrays |= {"text": np.array(["a"]), "objects": np.array([{}]), "columns": np.ones((2, 3), order="F")}
    if function == "savez_compressed":
        arrays["huge"] = np.zeros(2**23)
    file = io.BytesIO()
    getattr(np, function)(file, **arrays)
    return base64.b64encode(file.getvalue()).decode()


json.dump({"load": load, "save": save}[sys.argv[1]](json.load(sys.stdin)), sys.stdout)
