"""Tables and depth images, as spreadsheets and viewers save them."""

import json

import cv2
import numpy as np
import pytest
from typer import Exit

from transpose_ros.cli.evaluate import evaluate
from transpose_ros.datasets.labelled import Labelled
from transpose_ros.datasets.stems import read_stems
from transpose_ros.perception.errors import InputError
from transpose_ros.perception.images import write_rgb

HEADER, ROW = "image,class,x0,y0,x1,y1,end,x,y", "row 3/a.png,apple,10,20,50.5,60,calyx,30,25.25"
TABLE = f"{HEADER}\n{ROW}\n"
BLACK = np.zeros((80, 80, 3), np.uint8)


@pytest.fixture
def table(tmp_path):
    (tmp_path / "row 3").mkdir()
    write_rgb(tmp_path / "row 3/a.png", BLACK)

    def written(content):
        (tmp_path / "stems.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / "stems.csv"

    return written


@pytest.mark.parametrize(
    "content",
    [
        TABLE,
        f"\ufeffStems, 2026\r\n\r\n{HEADER.upper()},,\r\n,,,,\r\n{ROW.replace('/', chr(92))},,\r\n",
        TABLE.replace(",", ";").replace(".5", ",5").replace(".25", ",25"),
        TABLE.replace(",", " \t"),
        f'note,{HEADER}\n"mûr; très",{ROW}\n# checked\nnote,{HEADER}'.encode("cp1252"),
    ],
)
def test_each_spreadsheets_table_gives_the_same_stem(table, content):
    (stem,) = read_stems(table(content), [])
    assert (stem.photo.boxes.tolist(), stem.end.tolist(), stem.sign) == ([[10, 20, 50.5, 60]], [30, 25.25], -1)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (TABLE.replace("25.25", "25,25"), "line 2 has more cells than the header"),
        (TABLE.replace("50.5", '"1,050"'), "line 2.*decimals or thousands"),
        (TABLE.replace("50.5", "n/a"), "line 2.*'n/a' is not a number"),
        (TABLE.replace(",y\n", ",x\n"), "more than one column 'x'"),
        (TABLE.encode("utf-16"), "save it as CSV UTF-8"),
        (HEADER, "lists no fruit"),
    ],
)
def test_an_ambiguous_table_is_refused_with_its_cause(table, content, cause):
    with pytest.raises(InputError, match=cause):
        read_stems(table(content), [])


def test_evaluate_names_bad_rows_and_photos_and_measures_the_rest(table, tmp_path, capsys):
    (tmp_path / "row 3/b.png").write_text("no photo")
    with pytest.raises(Exit) as ending:
        evaluate([table(f"{TABLE}{ROW.replace('a.png', 'b.png')}\n{ROW.replace('calyx', 'top')}")], as_json=True)
    printed = capsys.readouterr()
    assert ending.value.exit_code == 1 and json.loads(printed.out)["stems"]["all"]["fruit"] == 1
    assert "b.png: not an image" in printed.err and "line 4" in printed.err


def test_no_damage_to_a_table_gives_anything_but_a_refusal(table):
    rng, refused = np.random.default_rng(0), 0
    for _ in range(300):
        at, word = rng.integers(len(TABLE)), rng.choice(["", '"', ",", ";", "\n", "\r", "inf", "a" * 300])
        try:
            assert all(
                np.isfinite(stem.axis).all() for stem in read_stems(table(TABLE[:at] + word + TABLE[at + 1 :]), [])
            )
        except InputError:
            refused += 1
    assert refused > 200


@pytest.mark.parametrize(("name", "depth"), [("a.png", BLACK + 128), ("a.tif", np.full((80, 80), 0.5, np.float32))])
def test_depth_in_an_unknown_unit_is_refused(tmp_path, name, depth):
    cv2.imwrite(str(tmp_path / name), depth)
    with pytest.raises(InputError, match=f"{name} holds {depth.dtype}: depth must be 16-bit, in steps of 1 mm"):
        Labelled(tmp_path / "photo.jpg", depth_file=tmp_path / name).depth(BLACK)
