"""Checkpoints, and the formats that are only named."""

import json
import os
import pickle
import random
import sys

import pytest

from convcli import ConvError, params, shape


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def model(torch):
    """112 + 8 + 20 + 5 parameters, and 8 buffers."""
    nn = torch.nn
    model = nn.Sequential(
        nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.Embedding(5, 4), nn.Linear(4, 5)
    )
    model[3].weight = model[2].weight
    return model


def safetensors(tensors):
    header = {name: {"dtype": kind, "shape": dims} for name, (kind, dims) in tensors.items()}
    text = json.dumps({"__metadata__": {"format": "pt"}, **header}).encode()
    return len(text).to_bytes(8, "little") + text


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("is_zip", [True, False])
@pytest.mark.parametrize("style", ["state", "whole", "training", "half"])
def test_a_checkpoint(torch, model, tmp_path, style, is_zip):
    optimiser = torch.optim.Adam(model.parameters())
    sum(one.sum() for one in model.parameters()).backward()
    optimiser.step()
    training = {"epoch": 3, "loss": torch.ones(9), "optimizer": optimiser.state_dict()}
    saved = {
        "state": model.state_dict,
        "whole": lambda: model,
        "training": lambda: {
            **training,
            "state_dict": model.state_dict(),
            "ema": model.state_dict(),
        },
        "half": lambda: model.bfloat16().state_dict(),
    }[style]()
    torch.save(saved, tmp_path / "a.pt", _use_new_zipfile_serialization=is_zip)
    summary = params(net=tmp_path / "a.pt")
    assert (summary.params, summary.biases, summary.buffers, summary.macs) == (145, 13, 8, None)
    assert summary.counts.bits == 153 * (16 if style == "half" else 32)


@pytest.mark.filterwarnings("ignore")
def test_a_scripted_model(torch, model, tmp_path):
    torch.jit.script(model[:2]).save(tmp_path / "a.pt")
    assert params(net=tmp_path / "a.pt").counts[:3] == (112, 8, 8)


def test_several_models_in_one_checkpoint(torch, model, tmp_path):
    torch.save({"G": model.state_dict(), "D": model[0].state_dict()}, path := tmp_path / "a.pth")
    with pytest.raises(ConvError, match=r"G and D.*--model"):
        params(net=path)
    assert params(net=path, model="D").params == 112
    with pytest.raises(ConvError, match="not how the layers are connected"):
        shape("3x8x8", net=path, model="D")


def test_nothing_in_a_pickle_is_imported_or_run(torch, model, tmp_path):
    class Call:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    torch.save({"model": model.state_dict(), "extra": Call()}, tmp_path / "a.pt")
    assert params(net=tmp_path / "a.pt").params == 145
    (tmp_path / "b.pt").write_bytes(b"\x80\x02cthis\ns\n.")
    with pytest.raises(ConvError, match="no PyTorch model"):
        params(net=tmp_path / "b.pt")
    assert not (tmp_path / "made").exists() and "this" not in sys.modules


def test_safetensors(convcli, tmp_path):
    data = safetensors({
        "h.10.fc.weight": ("BF16", [4, 3]), "h.9.fc.bias": ("F32", [4]), "scale": ("F32", []),
        "bn.running_var": ("F32", [5]), "bn.num_batches_tracked": ("I64", []),
        "position_ids": ("I64", [1, 7]), "h.9.attn.bias": ("F32", [1, 1, 3, 3]),
    })  # fmt: skip
    record = json.loads(convcli("params", "--net", "-", "--format", "json", stdin=data).out)
    assert (record["params"], record["buffers"], record["complete"]) == (17, 21, True)
    assert [one["name"] for one in record["layers"]][1:4] == ["h.9.attn", "h.9.fc", "h.10.fc"]
    (shard := tmp_path / "model-00001-of-00002.safetensors").write_bytes(data)
    assert not params(net=shard).complete


@pytest.mark.parametrize(
    ("name", "data", "words"),
    [
        ("a.bin", b"\x1c\0\0\0TFL3", "TensorFlow Lite"),
        ("a.bin", b"GGUF\3\0\0\0", "GGUF"),
        ("a.pb", b"\x08\x01\x12", "TensorFlow graph"),
        ("a.mlmodel", b"\x08\x01\x12", "Core ML"),
        ("a.prototxt", b'name: "a"', "Caffe"),
        ("a.cfg", b"# yolo\n[net]\nbatch=1", "Darknet"),
        ("a.onnx", b"version https://git-lfs.github.com/spec/v1", "Git LFS"),
        ("a.pth", b"PK\x03\x04 and no more", "cut short"),
        ("a.pkl", pickle.dumps({"a": 1}), "no PyTorch model"),
        ("config.json", b'{"hidden_size": 8}', ".safetensors"),
    ],
)
def test_other_formats_are_named(tmp_path, name, data, words):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(ConvError, match=words):
        params(net=tmp_path / name)


def test_damage_gets_an_answer_or_a_message(torch, model, convcli, tmp_path, fuzz_seeds):
    files = [safetensors({"a.weight": ("F32", [4, 3]), "a.bias": ("F16", [4])})]
    for saved, is_zip in ((model, False), (model.state_dict(), False), (model.state_dict(), True)):
        torch.save(saved, tmp_path / "a.pt", _use_new_zipfile_serialization=is_zip)
        files.append((tmp_path / "a.pt").read_bytes())
    for seed in fuzz_seeds:
        chance = random.Random(seed)
        data = bytearray(chance.choice(files))
        for _ in range(chance.randint(1, 3)):
            data[chance.randrange(len(data))] = chance.choice([*data[:200], 0, 255])
        (tmp_path / "a.pt").write_bytes(data[: chance.choice([None, None, len(data) // 2])])
        run = convcli("params", "--net", tmp_path / "a.pt", "--format", "table", code=None)
        assert run.out if run.code == 0 else "Error: " in run.err, seed


@pytest.mark.filterwarnings("ignore")
def test_a_quantised_checkpoint(torch, tmp_path):
    quantise, nn = torch.ao.quantization.quantize_dynamic, torch.nn
    torch.save(quantise(nn.Sequential(nn.Linear(4, 3))).state_dict(), tmp_path / "dense.pt")
    summary = params(net=tmp_path / "dense.pt")
    assert (summary.weights, summary.biases, summary.complete) == (12, 3, True)
    model = quantise(nn.Sequential(nn.Conv1d(1, 2, 3), nn.LSTM(4, 3)))
    torch.save(model.state_dict(), tmp_path / "lstm.pt")
    with pytest.raises(ConvError, match="packed weights"):
        params(net=tmp_path / "lstm.pt")


def test_files_that_are_cut_short_empty_or_too_large(tmp_path):
    header = json.dumps({"w": {"dtype": "F32", "shape": [3], "data_offsets": [0, 12]}}).encode()
    path = tmp_path / "a.safetensors"
    path.write_bytes(len(header).to_bytes(8, "little") + header + bytes(11))
    with pytest.raises(ConvError, match="cut short"):
        params(net=path)
    path.write_bytes(b"")
    with pytest.raises(ConvError, match="is empty"):
        params(net=path)
    with (tmp_path / "a.onnx").open("wb") as file:
        file.truncate(2**31 + 1)
    with pytest.raises(ConvError, match="2,147,483,648"):
        params(net=tmp_path / "a.onnx")


def test_the_old_names_of_a_layer_norm(tmp_path):
    tensors = {"LayerNorm.gamma": ("F32", [4]), "LayerNorm.beta": ("F32", [4])}
    (path := tmp_path / "m.safetensors").write_bytes(safetensors(tensors))
    assert (params(net=path).weights, params(net=path).biases) == (4, 4)
