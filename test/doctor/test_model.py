import shutil

from transpose_ros.doctor.model import check_model
from transpose_ros.perception.model import GRAPH, MANIFEST, shipped_model


def levels(findings):
    return [(each.part, each.level) for each in findings if each.part != "speed"]


def test_the_shipped_model_is_well_and_a_missing_gpu_is_a_fault_only_when_asked_for(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert levels(check_model(None, "auto", 1)) == [("model", "ok"), ("device", "warning")]
    assert levels(check_model(None, "tensorrt", 1)) == [("model", "ok"), ("device", "fault")]


def test_a_model_with_a_wrong_size_or_a_cut_off_graph_is_a_fault(tmp_path):
    model = shutil.copytree(shipped_model(), tmp_path / "model")
    (model / MANIFEST).write_text((model / MANIFEST).read_text().replace('"diameter": 0.075', '"diameter": 0.75'))
    assert levels(check_model(model, "cpu", 1)) == [("model", "fault"), ("device", "ok")]
    (model / GRAPH).write_bytes((model / GRAPH).read_bytes()[:9999])
    (finding,) = check_model(model, "cpu", 1)
    assert finding.level == "fault" and GRAPH in finding.text
