import shutil

import numpy as np
import torch

from transpose_ros import PoseEstimator
from transpose_ros.networks.config import CONFIGS
from transpose_ros.networks.export import Deployed
from transpose_ros.networks.transpose import TransPose
from transpose_ros.networks.weights import WEIGHTS, load_fusion_weights, load_weights, save_weights
from transpose_ros.perception.model import GPU_GRAPH, GRAPH, LookScales, SpreadScales, shipped_model
from transpose_ros.perception.runtime import Runtime


def test_train_resume_export_and_load(transpose, render_folder, photo_folder, cutout_folder, first_frame, tmp_path):
    run, model = tmp_path / "run", tmp_path / "model"
    data = "--renders", render_folder, "--photos", photo_folder, "--cutouts", cutout_folder
    common = *data, "--batch", 4, "--start", shipped_model(), "--processes", 2
    transpose("train", run, *common, "--steps", 2)
    transpose("train", run, *common, "--steps", 3)
    (before, earlier), (after, history) = load_weights(shipped_model()), load_weights(run)
    assert history[:-1] == earlier and history[-1]["steps"] == 3
    assert not after.queries.towers[0][0].weight.equal(before.queries.towers[0][0].weight)
    assert after.trunk.body.bn1.running_mean.equal(before.trunk.body.bn1.running_mean)

    (tmp_path / "credits.md").write_text("Photos of our own orchard.")
    transpose("export", run, model, "--renders", render_folder, "--credits", tmp_path / "credits.md")
    card = (model / "README.md").read_text()
    assert "Photos of our own orchard." in card and "Open Images" in card and "16 renders" in card
    assert not after.roundings and load_weights(model)[0].roundings and (model / GPU_GRAPH).exists()
    estimator = PoseEstimator(model)
    assert 0.5 < estimator.manifest.spread_scales.size < 4 and estimator.manifest.spread_scales != SpreadScales()
    assert len(estimator.estimate(first_frame.rgb, first_frame.camera)) == 5
    assert "--overwrite" in transpose("export", run, model, status=1).stderr


def test_the_paper_configuration_trains_exports_and_agrees_with_pytorch(
    transpose, render_folder, first_frame, tmp_path
):
    torch.manual_seed(0)
    start = TransPose(CONFIGS["paper"])
    save_weights(start, [], tmp_path)
    options = "--config", "paper", "--start", tmp_path, "--batch", 2, "--steps", 3, "--rate", 100
    transpose("train", tmp_path / "run", "--renders", render_folder, *options)
    transpose("export", tmp_path / "run", tmp_path / "model")

    network, _ = load_weights(tmp_path / "model")
    assert start.decoder.heads.label.weight.abs().max() == 0 < network.decoder.heads.label.weight.abs().max()
    with torch.no_grad():
        expected = Deployed(network)(torch.from_numpy(first_frame.rgb)[None])
    actual = Runtime(tmp_path / "model" / GRAPH, "cpu").run(first_frame.rgb[None])
    assert actual.scores.shape == (21, 5)
    for ours, theirs in zip(actual, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-3, atol=2e-3)
    shutil.rmtree(tmp_path)  # two gigabytes


def test_fusionnet_trains_on_every_source_and_is_exported_beside_the_shipped_transpose(
    transpose, render_folder, photo_folder, cutout_folder, first_frame, tmp_path
):
    run, model = tmp_path / "run", tmp_path / "model"
    (tmp_path / "stems.csv").write_text("image,class,x0,y0,x1,y1,end,x,y\nimages/1.jpg,lemon,9,9,99,99,stem,50,9\n")
    data = (
        "--renders",
        render_folder,
        "--photos",
        photo_folder,
        "--cutouts",
        cutout_folder,
        "--stems",
        tmp_path / "stems.csv",
    )
    transpose("train", run, "--network", "fusionnet", *data, "--start", shipped_model(), "--steps", 4, "--processes", 2)
    assert "other network" in transpose("train", run, *data[:2], "--start", shipped_model(), status=1).stderr
    (before, earlier), (after, history) = load_fusion_weights(shipped_model()), load_fusion_weights(run)
    assert history[:-1] == earlier and history[-1]["data"]["stems"] == 1
    assert not after.head.out.weight.equal(before.head.out.weight)

    transpose("export", run, model, "--renders", render_folder)
    assert (model / GRAPH).read_bytes() == (shipped_model() / GRAPH).read_bytes()
    estimator = PoseEstimator(model)
    assert estimator.min_score == PoseEstimator().min_score and estimator.manifest.second_look != LookScales()
    assert len(estimator.estimate(first_frame.rgb, first_frame.camera)) == 5


def test_training_never_overwrites_a_model(transpose, render_folder, tmp_path):
    model = shutil.copytree(shipped_model(), tmp_path / "model")
    assert "--start" in transpose("train", model, "--renders", render_folder, status=1).stderr
    assert (model / WEIGHTS).read_bytes() == (shipped_model() / WEIGHTS).read_bytes()
