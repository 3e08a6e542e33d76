import numpy as np
import pytest
import torch

from transpose_ros import InputError
from transpose_ros.datasets.stems import read_stems
from transpose_ros.networks.fusion.config import fusion_config
from transpose_ros.networks.fusion.pnp import Matches, Pose, solve
from transpose_ros.perception.images import write_rgb
from transpose_ros.training.batches import Folders
from transpose_ros.training.fusion.batches import CropMix
from transpose_ros.training.fusion.loss import _best_roll
from transpose_ros.training.fusion.sources import FruitSources

TABLE = "image,class,x0,y0,x1,y1,end,x,y\na b.png,apple,0,0,100,100,stem,50,0\na b.png,apple,0,0,100,100,calyx,50,50\n"


def test_the_points_of_turned_and_mirrored_crops_solve_to_their_poses(render_folder):
    mix = CropMix(FruitSources(Folders([render_folder]), [], None), fusion_config("fast"), 40, seed=0)
    batch, again = (next(mix.batches(3, 0, 1)) for _ in range(2))
    assert batch.rgb.equal(again.rgb) and batch.rotation.det().numpy() == pytest.approx(1, abs=1e-4)
    shown = batch.points[:, :1].isfinite().mT.expand(-1, -1, 2).float()
    matches = Matches(batch.points.mT.nan_to_num(), torch.tensor(mix.places).float() * batch.span[:, None, None], shown)
    pose, _ = solve(matches, Pose(batch.rotation, 1.2 * batch.position), 8)
    torch.testing.assert_close(pose.position, batch.position, rtol=2e-3, atol=2e-3)
    radii = batch.points.norm(dim=1)[batch.symmetric]  # those are near spheres, of diameter 1
    assert radii.nanmedian() == pytest.approx(0.5, abs=0.04)


def test_roll_is_free_for_symmetric_fruit_alone():
    points = torch.randn(1, 3, 20, generator=torch.Generator().manual_seed(0)).expand(2, 3, 20)
    quarter = torch.tensor([[0.0, -1, 0], [1, 0, 0], [0, 0, 1]])
    rolls = _best_roll(quarter @ points, points, torch.tensor([True, False]))
    torch.testing.assert_close(rolls, torch.stack([quarter, torch.eye(3)]))


def stems(folder, text, encoding="utf-8"):
    write_rgb(folder / "a b.png", np.zeros((9, 9, 3), np.uint8))
    (folder / "stems.csv").write_bytes(text.encode(encoding))
    return read_stems(folder / "stems.csv", [])


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (TABLE, "utf-8"),
        (TABLE.replace("\n", "\r\n") + "\r\n", "utf-8-sig"),
        (TABLE.replace(",", ", ").replace("apple", "Apple"), "utf-8"),
        (TABLE.replace(",", ";"), "utf-8"),
    ],
)
def test_a_stem_at_the_top_points_up_and_a_calyx_in_the_middle_means_away(tmp_path, text, encoding):
    assert np.array([stem.axis for stem in stems(tmp_path, text, encoding)]) == pytest.approx(
        np.array([[0, -1, 0], [0, 0, 1]])
    )


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (",end,", ",tip,", "no column 'end'"),
        ("calyx", "top", "line 3.*stem or calyx"),
        ("a b", "c", "c.png"),
        ("50,50", "nan,50", "finite"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(tmp_path, old, new, cause):
    with pytest.raises(InputError, match=cause):
        stems(tmp_path, TABLE.replace(old, new))
