"""Files past the stated limits are refused before they can cost memory or time."""

import json
import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest

from transpose_ros.perception.errors import InputError
from transpose_ros.perception.files import MOST_BYTES, yaml_documents
from transpose_ros.perception.images import check_encoded, check_size

# Each reader on its file, with 200 MB more than the imports took.
CAPPED = """
import json, resource, sys
from pathlib import Path
from transpose_ros import Camera, GripperMask, InputError
from transpose_ros.datasets.opening import read_sets
from transpose_ros.perception.images import read_rgb
from transpose_ros.perception.model import Manifest

readers = {
    ".yaml": Camera.from_yaml, ".xml": Camera.from_yaml, ".png": read_rgb, ".hdr": read_rgb, ".bmp": GripperMask.read,
    ".json": lambda path: Manifest.read(path.parent) if path.stem == "manifest" else read_sets([path]),
}
taken = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (taken + 200 * 10**6,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
for path in map(Path, sys.argv[1:]):
    try:
        readers[path.suffix](path)
    except InputError as error:
        print(json.dumps(str(error)))
"""


def png(width, height):
    """Its header alone."""
    chunks = b"IHDR" + struct.pack(">2I5B", width, height, 8, 2, 0, 0, 0), b"IDAT" + zlib.compress(bytes(99)), b"IEND"
    framed = (struct.pack(">I", len(each) - 4) + each + struct.pack(">I", zlib.crc32(each)) for each in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def test_files_past_a_limit_are_refused_under_a_cap_on_memory_and_time(tmp_path):
    aliases = "a0: &a0 [0, 0]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
    files = {
        "aliases.yaml": (f"{aliases}camera_matrix: *a60".encode(), "500,000 values"),
        "nested.yaml": (b"camera_matrix: " + b"[\n" * 10**6, "32 levels"),
        "long.yaml": (b"k: [" + b"0," * 4 * 10**6 + b"]", "500,000 values"),
        "video.yaml": (10**8, "10 MB"),
        "nested.xml": (b"<a>" * 10**5 + b"</a>" * 10**5, "no 'camera_matrix'"),
        "large.png": (png(12_000, 12_000), "12000x12000, and the limit is 130,000,000 pixels"),
        "vast.png": (png(10**6, 10**6), "130,000,000 pixels"),
        "vast.hdr": (b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 30000 +X 20000\n", "20000x30000"),
        "heavy.bmp": (MOST_BYTES + 1, "1,000 MB"),
        "annotations.json": (MOST_BYTES + 1, "1,000 MB"),
        "instances.json": (MOST_BYTES, "does not fit in memory"),
        "manifest.json": (b'{"a":' * 10**6, "nested too deeply"),
    }
    for name, (content, _) in files.items():
        with (tmp_path / name).open("wb") as file:
            file.truncate(content) if isinstance(content, int) else file.write(content)
    (tmp_path / "endless.yaml").symlink_to("/dev/zero")
    causes = {name: cause for name, (_, cause) in files.items()} | {"endless.yaml": "10 MB"}
    result = subprocess.run([sys.executable, "-c", CAPPED, *causes], capture_output=True, text=True, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    for (name, cause), line in zip(causes.items(), result.stdout.splitlines(), strict=True):
        assert json.loads(line).startswith(name) and cause in line


def test_what_users_bring_is_within_the_limits():
    check_encoded(png(12_000, 9_000))  # a phone's 108 million pixels
    assert yaml_documents("lens: &lens [1, 2]\nleft: *lens") == [{"lens": ["1", "2"], "left": ["1", "2"]}]
    with pytest.raises(InputError, match="65536x65536"):
        check_size(np.uint32(2**16), np.uint32(2**16))  # whose product wraps around to 0
