"""COCO and YOLO, as labelling tools and editors leave them."""

import json
import shutil

import numpy as np
import pytest

from transpose_ros.datasets.opening import read_sets
from transpose_ros.perception.errors import InputError
from transpose_ros.perception.images import write_rgb
from transpose_ros.training.batches import Folders
from transpose_ros.training.targets import sample_of

LINE, BOX = "1 0.25 0.5 0.1 0.4", [40, 30, 60, 70]
NAMES = "pear\nlemon\n"


def coco(file_name="a.jpg", box=(40, 30, 20, 40), **image):
    return json.dumps(
        {
            "images": [{"id": 7, "file_name": file_name, "width": 200, "height": 100} | image],
            "categories": [{"id": 3, "name": " Lemon"}],
            "annotations": [{"image_id": 7, "category_id": 3, "bbox": box}],
        }
    )


def written(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if text is None:
            write_rgb(folder / name, np.zeros((100, 200, 3), np.uint8))
        else:
            (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


@pytest.mark.parametrize(
    "files",
    [
        {"a.jpg": None, "a.txt": LINE, "classes.txt": NAMES, "._a.jpg": "macOS", "notes.json": "{}"},
        {"a.JPG": None, "a.txt": f"\ufeff{LINE}\r\n\r\n", "classes.txt": "\ufeffpear\r\nLemon \r\n"},
        {"a.jpg": None, "a.txt": LINE.replace(".", ",").replace(" ", "\t"), "classes.txt": NAMES},
        {"a.jpg": None, "a.txt": "1 0.2 0.5 0.25 0.3 0.3 0.5 0.25 0.7", "classes.txt": NAMES},
        {"a.jpg": None, "a.txt": f"{LINE} 0.93", "classes.txt": NAMES},
        {"images/train/a.png": None, "labels/train/a.txt": LINE, "data.yaml": "names: {0: pear, 1: lemon}"},
        {"train/images/a.jpg": None, "train/labels/a.txt": LINE, "data.yaml": "names: [pear, lemon]", "logo.png": None},
        {"obj_train_data/a.jpg": None, "obj_train_data/a.txt": LINE, "obj.names": NAMES, "train.txt": "data/a.jpg"},
        {"images/a.jpg": None, "annotations.json": coco()},
        {"train/a.jpg": None, "train/_annotations.coco.json": "\ufeff" + coco()},
        {"images/default/a.jpg": None, "annotations/instances_default.json": coco()},
        {"val2017/a.jpg": None, "train2017/a.jpg": None, "annotations/instances_val2017.json": coco()},
        {"images/a.jpg": None, "result.json": coco("C:\\Users\\me\\upload\\a.jpg")},
        {"a.jpg": None, "labels.json": coco(box=["40", "30", "20", "40"])},
        {"a.jpg": None, "labels.json": coco(id="7", width=200.0).replace('"bbox"', '"iscrowd": "0", "bbox"')},
        {"a.jpg": None, "a.txt": LINE.encode("utf-16"), "classes.txt": NAMES.encode("utf-16"), "editor.json": "// a"},
        {"a.jpg": None, "a.txt": LINE, "data.yaml": "names:\r\n\t- no\r\n\t- lemon\t# ripe\r\n"},
    ],
)
def test_every_layout_gives_the_same_box(tmp_path, files):
    (photo,) = read_sets([written(tmp_path, files)])
    assert photo.labels.tolist() == [4] and photo.boxes[0] == pytest.approx(BOX)
    assert photo.rgb().shape == (100, 200, 3) and "train2017" not in photo.path.parts


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({}, "no labelled images"),
        ({"a.txt": "1 50 50 20 40"}, "line 1.*not pixels"),
        ({"a.txt": f"{LINE}\nlemon 0.5 0.5 0.1 0.1"}, "line 2"),
        ({"a.txt": "2 0.5 0.5 0.1 0.1", "classes.txt": NAMES}, "class 2 is not among the 2"),
        ({"a.txt": LINE, "b.txt": LINE}, "b.txt holds labels, but there is no photo"),
        ({"a.txt": LINE, "data.yaml": "nc: 2"}, "'names' is missing"),
        ({"a.txt": LINE, "data.yaml": "names: lemon"}, "must be a list"),
        ({"a.txt": LINE, "classes.txt": "poire\ncitron mûr".encode("cp1252")}, "classes.txt.*save it as UTF-8"),
        ({"train.json": coco(), "val.json": coco()[:-5]}, "val.json"),
        ({"annotations.json": "[" * 100_000}, "nested too deeply"),
        ({"annotations.json": coco(box=[0.2, 0.3, 0.1, 0.4])}, "must be pixels"),
        (
            {"annotations.json": coco().replace("200,", '200}, {"id": 7, "file_name": "b.jpg",')},
            "two images have the id 7",
        ),
        ({"annotations.json": coco()[:40]}, "annotations.json"),
        ({"annotations.json": coco().replace('"images"', '"photos"')}, "'images' is missing"),
        ({"annotations.json": coco("gone.jpg")}, "gone.jpg"),
        ({"annotations.json": coco(id=8)}, "image_id 7"),
        ({"annotations.json": coco(box=[1, 2, -3, 4])}, "negative width"),
        ({"annotations.json": coco(box=[1, 2, float("nan"), 4])}, "not a finite number"),
        ({"annotations.json": coco(width=100, height=200)}, "EXIF"),
        ({"annotations.json": coco(width=400, height=200)}, "resized"),
    ],
)
def test_a_bad_set_is_refused_with_its_cause(tmp_path, files, cause):
    with pytest.raises(InputError, match=cause):
        read_sets([written(tmp_path, {"a.jpg": None} | files)])[0].rgb()


def test_bad_files_can_be_reported_while_the_rest_go_on(tmp_path):
    yolo = {"a.jpg": None, "a.txt": LINE, "b.jpg": None, "b.txt": "1 2", "c.txt": LINE, "classes.txt": NAMES}
    splits = {"a.jpg": None, "a.json": coco(), "b.json": coco()[:-5], "c.json": coco("gone.jpg")}
    splits |= {"d.json": coco(box=[9, 9, -3, 4]), "scene/scene_gt.json": "{"}
    folders, faults = [written(tmp_path / "yolo", yolo), written(tmp_path / "coco", splits), tmp_path / "lost"], []
    photos = read_sets(folders, on_fault=faults.append)
    assert [photo.boxes.round().tolist() for photo in photos] == [[BOX]] * 2
    words = "c.txt", "b.txt, line 1", "scene_camera.json", "b.json", "lost does not exist", "gone.jpg", "negative width"
    assert [word in str(fault) for word, fault in zip(words, faults, strict=True)] == [True] * len(words)


def test_a_photo_without_a_text_file_is_empty_and_classes_can_be_renamed(tmp_path):
    written(tmp_path, {"a.jpg": None, "a.txt": LINE, "b.jpg": None})
    with pytest.raises(InputError, match="transpose teach"):
        Folders(photos=[tmp_path]).read()
    boxed, empty = read_sets([tmp_path], renames={"1": "Orange"})
    assert (boxed.labels.tolist(), boxed.empty, empty.empty) == ([3], False, True)
    with pytest.raises(InputError, match="no class 'pear' to rename"):
        read_sets([tmp_path], renames={"pear": "apple"})


def test_coco_classes_go_by_name(photo_folder, render_folder):
    for photo, render in zip(read_sets([photo_folder]), read_sets([render_folder]), strict=True):
        assert photo.labels.tolist() == render.labels.tolist()
        assert photo.boxes.tolist() == render.boxes.tolist()


def test_a_large_photo_is_shrunk_with_its_boxes(tmp_path):
    write_rgb(tmp_path / "a.jpg", np.zeros((1920, 3840, 3), np.uint8))
    sample = sample_of(*read_sets([written(tmp_path, {"a.txt": LINE, "classes.txt": NAMES})]))
    assert sample.rgb.shape == (480, 960, 3) and sample.fruits.box[0] == pytest.approx(np.multiply(BOX, 4.8))


def test_no_damage_to_a_label_file_gives_anything_but_a_refusal(tmp_path):
    rng, refused = np.random.default_rng(0), 0
    for number in range(300):
        name, text = [("annotations.json", coco()), ("a.txt", LINE), ("data.yaml", "names: [a, b]")][number % 3]
        at, word = rng.integers(len(text)), rng.choice(["", "null", "[]", "{}", '"', "-", "1e999", "nan", "\n", ","])
        folder = written(tmp_path / "set", {"a.jpg": None, "a.txt": LINE, name: text[:at] + word + text[at + 2 :]})
        try:
            assert all(np.isfinite(photo.boxes).all() for photo in read_sets([folder]))
        except InputError:
            refused += 1
        shutil.rmtree(folder)
    assert refused > 100
