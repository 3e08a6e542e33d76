import cv2
import numpy as np
import pytest
import trimesh
from PIL import Image

from transpose_ros.perception.errors import InputError
from transpose_ros.scenes.assets import Assets, read_photo
from transpose_ros.scenes.frames import random_frame
from transpose_ros.scenes.textures import TILE


def save(path, picture):
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), picture)


def test_a_cut_out_gives_peel_with_none_of_its_surround(tmp_path):
    cutout = cv2.circle(np.full((60, 80, 4), (255, 0, 0, 0), np.uint8), (30, 30), 25, (10, 20, 200, 255), -1)
    save(tmp_path / "apple/red.png", cutout)
    peel = Assets.load(peel=tmp_path).peel
    assert peel["lemon"] == []
    assert peel["apple"][0].shape == (*TILE, 3)
    assert np.abs(peel["apple"][0].astype(int) - (200, 20, 10)).max() <= 1


def test_a_scan_is_unwrapped_with_its_stem_end_last(tmp_path):
    mesh = trimesh.creation.icosphere(2)
    red_above_blue = Image.fromarray(np.repeat(np.uint8([[(255, 0, 0)] * 8, [(0, 0, 255)] * 8]), 4, axis=0))
    mesh.visual = trimesh.visual.TextureVisuals(0.5 + 0.4 * mesh.vertices[:, :2], image=red_above_blue)
    (tmp_path / "meshes").mkdir()
    mesh.export(tmp_path / "meshes/polyhaven_lemon.glb")
    texture = Assets.load(tmp_path).peel["lemon"][0]
    assert (texture[-20] == (255, 0, 0)).all()
    assert (texture[20] == (0, 0, 255)).all()


def test_an_hdr_map_is_exposed_whatever_its_scale(tmp_path):
    save(tmp_path / "sky.hdr", np.full((8, 16, 3), 900, np.float32))
    assert 80 < read_photo(tmp_path / "sky.hdr").mean() < 160


def test_backgrounds_show_where_depth_is_unknown(tmp_path):
    save(tmp_path / "magenta.png", np.full((40, 40, 3), (255, 0, 255), np.uint8))
    assets = Assets.load(backgrounds=tmp_path)
    frames = [random_frame(0, index, (96, 72), assets) for index in range(8)]
    backdrops = [np.median(frame.rgb[frame.depth == 0], axis=0) for frame in frames if (frame.depth == 0).any()]
    assert any(min(red, blue) > 1.5 * green for red, green, blue in backdrops)


@pytest.mark.parametrize(
    ("name", "picture", "complaint"),
    [
        ("apple/flat.png", np.zeros((20, 20, 3), np.uint8), "alpha"),
        ("apple/clear.png", np.zeros((20, 20, 4), np.uint8), "opaque"),
        ("pear/green.png", np.full((20, 20, 4), 255, np.uint8), "apple, avocado"),
    ],
)
def test_peel_that_cannot_be_used_is_refused(tmp_path, name, picture, complaint):
    save(tmp_path / name, picture)
    with pytest.raises(InputError, match=complaint):
        Assets.load(peel=tmp_path)


@pytest.mark.parametrize("name", ["foliage/bark.jpg", "meshes/polyhaven_apple.glb"])
def test_a_damaged_file_is_named(tmp_path, name):
    (tmp_path / name).parent.mkdir()
    (tmp_path / name).write_text("not what its name says")
    with pytest.raises(InputError, match=name):
        Assets.load(tmp_path)
