"""A model folder is used whole and unchanged, or refused by name."""

import json
import shutil

import numpy as np
import onnx
import pytest

from transpose_ros import PoseEstimator
from transpose_ros.perception.errors import ModelError
from transpose_ros.perception.model import FUSION_GRAPH, GRAPH, MANIFEST, Manifest, shipped_model


@pytest.fixture
def folder(tmp_path):
    copy = shutil.copytree(shipped_model(), tmp_path / "model")
    Manifest.read(copy).write(copy)
    return copy


def edit(folder, change):
    fields = json.loads((folder / MANIFEST).read_text())
    change(fields)
    (folder / MANIFEST).write_text(json.dumps(fields, indent="\t"), "utf-8-sig", newline="\r\n")


@pytest.mark.parametrize("name", [GRAPH, FUSION_GRAPH, "transpose.safetensors"])
def test_one_changed_bit_is_found(folder, name):
    data = bytearray((folder / name).read_bytes())
    data[len(data) // 2] ^= 1
    (folder / name).write_bytes(data)
    with pytest.raises(ModelError, match=f"{name}: .*checksum"):
        PoseEstimator(folder)


def test_swapped_and_missing_graphs_are_named(folder):
    (folder / FUSION_GRAPH).replace(folder / GRAPH)
    with pytest.raises(ModelError, match=f"{GRAPH}: .*another model's"):
        PoseEstimator(folder)
    shutil.copyfile(shipped_model() / GRAPH, folder / GRAPH)
    with pytest.raises(ModelError, match=f"{FUSION_GRAPH} is missing"):
        PoseEstimator(folder)


def test_a_diameter_can_be_edited_and_the_training_weights_left_behind(folder):
    edit(folder, lambda fields: fields["species"][0].update(diameter=0.09))
    for file in folder.glob("*.safetensors"):
        file.unlink()
    assert Manifest.read(folder).species[0].diameter == 0.09


def test_a_graph_with_weights_in_another_file_is_refused_even_without_checksums(folder):
    edit(folder, lambda fields: fields.pop("sha256"))
    assert Manifest.read(folder) == Manifest.read(shipped_model())
    onnx.save(onnx.load(folder / GRAPH), folder / GRAPH, save_as_external_data=True, location="weights.bin")
    with pytest.raises(ModelError, match=f"{GRAPH}: .*other files"):
        PoseEstimator(folder)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"diameter": "0,08"}, "apple's diameter must be a positive number, not '0,08'"),
        ({"symmetric": "false"}, "unquoted"),
        ({"extents": [1, 1]}, "three extents"),
        ({"name": "lemon"}, "same name"),
        ({"name": "<b>a|b</b>"}, "letters, digits"),
    ],
)
def test_a_bad_edit_is_named(folder, change, cause):
    edit(folder, lambda fields: fields["species"][0].update(change))
    with pytest.raises(ModelError, match=f"{MANIFEST}: .*{cause}"):
        Manifest.read(folder)


def test_no_damage_to_the_manifest_gives_anything_but_a_refusal(tmp_path):
    for name in (GRAPH, FUSION_GRAPH):
        (tmp_path / name).touch()
    Manifest.read(shipped_model()).write(tmp_path)
    lines, rng, refused = (tmp_path / MANIFEST).read_text().splitlines(), np.random.default_rng(0), 0
    for _ in range(400):
        at, value = rng.integers(len(lines)), rng.choice(["null", "[]", "{}", '"a"', "-1", "NaN", "1e999", "9" * 400])
        name, colon, _ = lines[at].rpartition(":")
        changed = f"{name}{colon}{value}{',' * lines[at].endswith(',')}"
        (tmp_path / MANIFEST).write_text("\n".join([*lines[:at], changed, *lines[at + 1 :]]))
        try:
            assert np.isfinite([each.diameter for each in Manifest.read(tmp_path).species]).all()
        except ModelError:
            refused += 1
    assert refused > 300
