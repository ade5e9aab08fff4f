import numpy as np
import plain_networks
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from emodsc.inference.device import repeatable
from emodsc.models.dual_encoder.alexnet import AlexNet, normalise_responses, rows_for
from emodsc.models.dual_encoder.speech2vec import segment_words
from emodsc.models.layers.cpu import Dropout, SameConv2d
from emodsc.models.layers.frames import Frames
from emodsc.models.parallel import blocks
from emodsc.models.registry import MODELS
from emodsc.tasks.scales import Scales

SHAPES = {
    "spectral162": (162,),
    "image": (64, 64),
    "mel": (128, 563),
    "frft_mfcc": (39, 1),
    "spectrogram": (200, 1),
    "fbank_pitch": (66, 1),
    "embedding": (3, 2, 8),
    "egemaps": (88,),
}
# `finetune` needs an encoder, and has tests of its own.
FROM_SHAPES = [each for each in MODELS.paths if each != "finetune"]
TRAINED = [each for each in FROM_SHAPES if each not in ("probe", "svm")]


def small(name):
    mel = getattr(MODELS.create({"model": name}), "smallest", None)
    return SHAPES | {
        "image": (16, 16),
        "mel": mel and tuple(max(32, n) for n in mel),
        "spectrogram": (67, 1),
    }


def build(name, classes, shapes=SHAPES, **settings):
    torch.manual_seed(0)
    model = MODELS.create({"model": name, **settings})
    return model.build([shapes[each] for each in model.inputs], classes)


def size(network):
    return sum(weights.numel() for weights in network.parameters())


@pytest.mark.parametrize(
    ("name", "classes", "count"),
    [
        ("cnn1d", 7, 673_671),
        ("cnn2d", 7, 4_673_671),
        ("fused", 7, 5_346_311),
        ("cnn_transformer", 8, 395_176),
        ("cnn_blstm_attention", 8, 263_593),
        ("lstm_attention", 8, 200_969),
        ("transformer", 8, 332_552),
        ("chunks_blstm_attention", 8, 582_761),
        ("chunks_transformer", 8, 10_536_936),
        ("resnet50", 8, 23_524_424),
        ("vgg16", 8, 134_292_168),
    ],
)
def test_networks_have_their_known_sizes(name, classes, count):
    with torch.device("meta"):
        assert size(build(name, classes)) == count


def test_alexnet_has_its_known_size_and_output():
    vectors, counts = AlexNet()(Frames(torch.zeros(1, 200, 300), torch.tensor([300])))
    assert (size(AlexNet()), vectors.shape, counts.item()) == (3_723_968, (8, 5, 256), 8)


@settings(max_examples=15)
@given(st.lists(st.integers(1, 200), min_size=1, max_size=4), st.integers(67, 135), st.booleans())
def test_clips_laid_end_to_end_come_out_of_alexnet_as_each_does_alone(lengths, bins, training):
    torch.manual_seed(0)
    ours, plain = AlexNet().train(training), plain_networks.alexnet()
    for mine, other in zip(ours.parameters(), plain.parameters(), strict=True):
        other.data = mine.data.contiguous()
    clips = Frames(torch.randn(len(lengths), bins, max(lengths)), torch.tensor(lengths))
    with torch.no_grad():
        columns, counts = ours(clips)
        assert columns.shape[1] == rows_for(bins)
        for place, found in enumerate(columns.split(counts.tolist())):
            alone = nn.functional.pad(clips.clip(place), (0, max(67 - lengths[place], 0)))
            expected = plain(alone[None, None])[0].permute(2, 1, 0)
            torch.testing.assert_close(found, expected, atol=2e-3, rtol=0)


def batch_for(name, lengths):
    inputs = []
    for shape in (small(name)[each] for each in MODELS.create({"model": name}).inputs):
        if shape[1:] == (1,):
            inputs.append(
                Frames(9 * torch.randn(len(lengths), shape[0], max(lengths)), torch.tensor(lengths))
            )
        else:
            tilt = torch.linspace(-1, 2, len(lengths)).view(-1, *[1] * len(shape))
            inputs.append(
                torch.randn(len(lengths), *shape) + 3 * tilt * torch.randn(*shape[:-1], 1)
            )
    return inputs


@pytest.mark.parametrize("name", TRAINED)
def test_every_network_fits_a_small_batch(name):
    network, labels = build(name, 3, small(name)), torch.arange(3)
    batch = batch_for(name, [70, 90, 40])
    rate = 1e-4 if name in ("vgg16", "resnet50", "chunks_transformer") else 1e-3
    optimiser = torch.optim.Adam(network.parameters(), rate, fused=True)
    if name == "vgg16":
        # Without normalisation, its signal fades over 16 layers unless the input is loud.
        batch = [30 * batch[0]]
    for _ in range(200):
        loss = nn.functional.cross_entropy(logits := network(*batch), labels)
        if loss < 0.3:
            break
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    assert loss < 0.3
    assert logits.argmax(dim=1).tolist() == [0, 1, 2]


@pytest.mark.parametrize("name", [each for each in TRAINED if each != "vgg16"])
def test_every_network_has_a_gradient_for_a_single_scale(name):
    network, ratings = build(name, 1, small(name)), torch.tensor([[-1.0], [0], [1]])
    outputs = network(*batch_for(name, [70, 90, 40]))
    assert outputs.shape == ratings.shape
    Scales(("arousal",)).loss()(outputs, ratings).backward()
    assert 0 < sum(w.grad.norm() for w in network.parameters() if w.grad is not None) < torch.inf


@pytest.mark.parametrize("name", FROM_SHAPES)
@torch.no_grad()
def test_a_prediction_owes_nothing_to_the_batch_or_its_padding(name):
    network, lengths = build(name, 3, small(name)).eval(), [20, 67, 131, 300]
    batch = batch_for(name, lengths)
    for place, together in enumerate(network(*batch)):
        alone = [
            Frames(each.clip(place)[None], each.lengths[[place]])
            if isinstance(each, Frames)
            else each[[place]]
            for each in batch
        ]
        torch.testing.assert_close(network(*alone)[0], together, atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize(
    ("name", "as_on_cuda"),
    [
        ("fused", False),
        ("cnn_transformer", False),
        ("cnn_transformer", True),
        ("cnn_blstm_attention", False),
    ],
)
def test_training_steps_equal_plain_pytorch(name, as_on_cuda, monkeypatch):
    monkeypatch.setattr(torch.Tensor, "is_cuda", as_on_cuda)
    ours, theirs = build(name, 8), plain_networks.BY_NAME[name](8)
    for mine, other in zip(ours.parameters(), theirs.parameters(), strict=True):
        mine.data += 0.01 * torch.randn_like(mine)
        other.data = mine.data.reshape(other.shape).contiguous().clone()
    shapes = [SHAPES[each] for each in MODELS.create({"model": name}).inputs]
    batch = [torch.randn(16 if name == "fused" else 2, *shape) + 0.5 for shape in shapes]
    results = []
    for network in (ours, theirs):
        for layer in network.modules():
            layer.p = 0
            if isinstance(layer, nn.MultiheadAttention):
                layer.dropout = 0
        (logits := network(*batch)).square().sum().backward()
        gradients = [
            torch.zeros_like(w) if w.grad is None else w.grad for w in network.parameters()
        ]
        results.append(
            (logits, torch.cat([g.flatten() for g in gradients]), network.eval()(*batch))
        )
    for mine, other in zip(*results, strict=True):
        assert (mine - other).norm() < 0.005 * other.norm()


@pytest.mark.parametrize("name", ["cnn_transformer", "chunks_blstm_attention", "dual_encoder"])
@torch.no_grad()
def test_a_settled_network_predicts_with_the_statistics_that_it_meets(name):
    network, batch = build(name, 3, small(name)), batch_for(name, list(range(70, 134, 4)))
    last = [m for m in network.modules() if isinstance(m, nn.BatchNorm1d | nn.BatchNorm2d)][-1]
    for _ in range(30):
        network(*batch)
    met = []
    last.register_forward_pre_hook(lambda _, given: met.append(given[0].transpose(0, 1).flatten(1)))
    network.settle([batch])
    network.eval()(*batch)
    torch.testing.assert_close(last.running_mean, met[-1].mean(dim=1), atol=2e-3, rtol=1e-3)
    torch.testing.assert_close(last.running_var, met[-1].var(dim=1), atol=1e-4, rtol=1e-2)


def test_the_dual_encoders_lstm_is_not_swamped_when_alexnets_output_grows():
    network = build("dual_encoder", 3, small("dual_encoder"))
    batch = batch_for("dual_encoder", [70, 90, 131])
    network.alexnet.deeper[-1].weight.data *= 300
    met = []
    network.lstm.register_forward_pre_hook(lambda _, given: met.append(given[0]))
    network(*batch)
    assert met[0].std() < 1.5


def test_the_dual_encoder_trains_on_one_word_and_one_column():
    network = build("dual_encoder", 3, small("dual_encoder"))
    assert network(*batch_for("dual_encoder", [20])).isfinite().all()


def test_cuda_takes_torchs_kernels_and_their_repeatable_gradients(monkeypatch):
    modes, attend = [], blocks.scaled_dot_product_attention

    def watched(queries, *others, dropout_p):
        queries.register_hook(lambda _: modes.append(torch.get_deterministic_debug_mode()))
        assert dropout_p == 0.4
        return attend(queries, *others, dropout_p=dropout_p)

    monkeypatch.setattr(blocks, "scaled_dot_product_attention", watched)
    monkeypatch.setattr(torch.Tensor, "is_cuda", True)
    network = build("cnn_transformer", 3, small("cnn_transformer"))
    with repeatable(torch.device("cuda")):
        network(*batch_for("cnn_transformer", [1, 1])).sum().backward()
        assert (modes, torch.get_deterministic_debug_mode()) == ([2] * 4, 1)
    assert network.branches[0][0].norm.num_batches_tracked == 1


@pytest.mark.parametrize("kernel", [3, 5])
def test_winograds_convolution_equals_torchs(kernel):
    conv, maps = SameConv2d(8, 5, kernel), torch.randn(9, 8, 11, 14)
    torch.testing.assert_close(conv(maps), conv.eval()(maps), atol=2e-4, rtol=0)


def test_response_normalisation_equals_torchs():
    maps = 50 * torch.randn(2, 12, 3, 4)
    torch.testing.assert_close(
        normalise_responses(maps), nn.LocalResponseNorm(5, 0.0005, 0.75, 2)(maps)
    )


def test_dropout_keeps_the_mean_and_drops_its_share():
    dropped = Dropout(0.3)(torch.ones(100, 10, 10, 10).to(memory_format=torch.channels_last))
    assert (dropped == 0).float().mean() == pytest.approx(0.3, abs=0.01)
    assert dropped.mean() == pytest.approx(1, abs=0.02)


def test_words_bridge_short_gaps_drop_clicks_and_split_long_runs():
    runs = [
        (-40, 10),
        (0, 10),
        (-40, 4),
        (-30, 10),
        (-40, 5),
        (0, 7),
        (-40, 5),
        (0, 30),
        (-9, 1),
        (0, 40),
    ]
    level = np.repeat(*zip(*runs, strict=True))
    assert segment_words(level, 10) == [(10, 34), (51, 81), (81, 122)]
    assert segment_words(level[39:50], 10) == [(0, 11)]


def test_speech2vec_learns_in_pretraining_and_then_stays_as_it_is():
    network = build("dual_encoder", 2, small("dual_encoder"), pretraining_epochs=40)
    lengths = torch.tensor([150, 130])
    cepstra = Frames(torch.randn(2, 39, 1).expand(-1, -1, 150), lengths)
    batch = [cepstra, Frames(torch.randn(2, 67, 150), lengths)]
    untrained = build("dual_encoder", 2, small("dual_encoder")).speech2vec
    network.fit_inputs([batch])
    words = network.words(*batch)
    assert network.speech2vec.skip_gram_loss(words, 3) < 0.7 * untrained.skip_gram_loss(words, 3)
    network(*batch).sum().backward()
    assert all(weights.grad is None for weights in network.speech2vec.parameters())
