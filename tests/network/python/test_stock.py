"""The installed, unchanged source of torchvision and timm, against the models that it builds."""

import inspect
import sys
from functools import partial

import pytest

from convcli import ConvError, params
from convcli.network.readers.python import packages

TORCHVISION = """
alexnet convnext_tiny densenet121 efficientnet_b0 efficientnet_v2_s googlenet inception_v3 maxvit_t
mnasnet0_5 mobilenet_v2 mobilenet_v3_small resnet50 resnext50_32x4d
shufflenet_v2_x0_5 squeezenet1_1 swin_t swin_v2_t vgg11_bn vit_b_32
"""
TIMM = """
beit_base_patch16_224 cait_xxs24_224 coat_lite_tiny convit_tiny convmixer_768_32 convnext_atto
cspdarknet53 deit_tiny_distilled_patch16_224 dla34 dpn68 edgenext_xx_small efficientformer_l1
efficientnet_lite0 ghostnet_050 hrnet_w18_small levit_128s mixer_s32_224 mobilenetv3_small_050
mobilevit_xxs nf_resnet26 pit_ti_224 poolformer_s12 pvt_v2_b0 regnetx_002 repvgg_a0 res2net50_26w_4s
resnest14d resnet10t rexnet_100 selecsls42 swin_tiny_patch4_window7_224 tf_efficientnet_b0
visformer_tiny vit_tiny_patch16_224 xcit_nano_12_p16_224
"""
STAND_INS = """
alexnet vgg11_bn vgg16 resnet18 resnet50 resnext50_32x4d mobilenet_v2 densenet121
"""
FINE_TUNED = """
import torch.nn as nn
from torchvision import models

model = models.resnet18(pretrained=True)
for parameter in model.parameters():
    parameter.requires_grad = False
model.fc = nn.Linear(model.fc.in_features, 2)
"""
PICTURES = (1, 3, 224, 224)


@pytest.fixture
def uninstalled(monkeypatch):
    monkeypatch.setattr(packages, "installed_folders", list)


@pytest.mark.parametrize("name", TORCHVISION.split())
def test_torchvision(torchvision, measure, read, name):
    build = torchvision.models.get_model_builder(name)
    options = {"init_weights": False} if name in ("googlenet", "inception_v3") else {}
    path = sys.modules[build.__module__].__file__
    assert read(path, PICTURES, name) == measure(partial(build, **options), PICTURES)


def test_a_model_whose_widths_are_computed_with_tensors(torch, torchvision, measure, read):
    model = torchvision.models.regnet_y_400mf()  # which the meta device cannot build
    wanted = measure(lambda: model.to("meta"), PICTURES)
    assert read(inspect.getfile(type(model)), PICTURES, "regnet_y_400mf") == wanted


@pytest.mark.parametrize("name", TIMM.split())
def test_timm(torchvision, measure, read, name):
    timm = pytest.importorskip("timm")
    path = inspect.getfile(timm.models.model_entrypoint(name))
    shape = (1, *timm.get_pretrained_cfg(name).input_size)
    assert read(path, shape, name) == measure(partial(timm.create_model, name), shape)


@pytest.mark.parametrize("name", STAND_INS.split())
def test_a_stand_in_has_the_figures_and_names_of_the_original(
    torchvision, measure, read, uninstalled, name
):
    build = partial(torchvision.models.get_model, name, num_classes=7)
    text = f"from torchvision import models\nmodel = models.{name}(num_classes=7)\n"
    assert read(text, PICTURES) == measure(build, PICTURES)
    with pytest.importorskip("torch").device("meta"):
        names = [key for key, _ in build().named_parameters()]
    text += f"if [key for key, _ in model.named_parameters()] != {names}: model = model.wrong()\n"
    assert read(text, PICTURES, "model")[1] == [[1, 7]]


@pytest.mark.parametrize("is_installed", [True, False])
def test_fine_tuning(request, read, is_installed):
    request.getfixturevalue("torchvision" if is_installed else "uninstalled")
    assert read(FINE_TUNED, PICTURES)[:2] == (512 * 2 + 2, [[1, 2]])


def test_create_model(torchvision, measure, read):
    timm = pytest.importorskip("timm")
    text = "import timm\nnet = timm.create_model('resnet18', pretrained=True, num_classes=5)"
    build = partial(timm.create_model, "resnet18", num_classes=5)
    assert read(text, PICTURES) == measure(build, PICTURES)


def test_the_stand_ins_for_helpers(torchvision, measure, read, uninstalled):
    pytest.importorskip("timm")
    text = """
import torch.nn as nn
from timm.layers import DropPath, Mlp, PatchEmbed, make_divisible, to_2tuple
from torchvision.ops import Conv2dNormActivation, SqueezeExcitation
width = make_divisible(21)
model = nn.Sequential(
    Conv2dNormActivation(3, 6, 5, 2), SqueezeExcitation(6, 2), DropPath(0.1),
    PatchEmbed(112, to_2tuple(8), 6, width, nn.LayerNorm), Mlp(width, 9, 4),
)"""

    def build():
        exec(text, names := {})
        return names["model"]

    assert read(text, PICTURES) == measure(build, PICTURES)


@pytest.mark.filterwarnings("ignore:Mapping deprecated")
@pytest.mark.parametrize(
    "name", ["resnet18.fb_swsl_ig1b_ft_in1k", "convnext_tiny.fb_in22k", "tf_efficientnet_b0_ns"]
)
def test_timms_tagged_and_former_names(torchvision, measure, read, name):
    build = partial(pytest.importorskip("timm").create_model, name)
    text = f"import timm\nnet = timm.create_model('{name}', pretrained=True)"
    assert read(text, PICTURES) == measure(build, PICTURES)


@pytest.mark.parametrize(
    ("package", "call"),
    [
        ("torchvision", "torchvision.models.segmentation.fcn_resnet50()"),
        ("timm", "timm.create_model('resnet18')"),
        ("keras", "keras.applications.VGG16()"),
    ],
)
def test_a_package_that_is_missing_is_named_with_the_way_to_get_it(uninstalled, package, call):
    with pytest.raises(ConvError, match=f"pip install --no-deps {package}'"):
        params(net=f"import {package}\nmodel = {call}")


def test_any_text_asks_for_pretrained_weights(torchvision):
    text = "from torchvision import models\nnet = models.resnet18(pretrained='imagenet')"
    assert params(net=text).params == 11_689_512


def test_a_feature_extractor_is_refused_by_name():
    text = """from torchvision.models import feature_extraction, resnet18
net = feature_extraction.create_feature_extractor(resnet18(), ["layer1"])"""
    with pytest.raises(ConvError, match="create_feature_extractor is not read"):
        params(net=text)
