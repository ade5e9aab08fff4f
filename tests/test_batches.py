import threading
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from emodsc.augment.specaugment import SpecAugment
from emodsc.inference.batches import Examples, Series, Table, loaded
from emodsc.models.layers.standardise import Standardise

CPU = torch.device("cpu")


def series(lengths, frames=None):
    rows = [np.random.default_rng(n).random((3, length), "f") for n, length in enumerate(lengths)]
    return Series(rows, frames, -80)


def examples(lengths):
    return Examples([series(lengths)], np.arange(len(lengths)), torch.zeros(len(lengths)))


@given(st.lists(st.integers(1, 3000), min_size=1, max_size=99), st.integers(1, 9))
def test_each_example_is_in_one_batch_of_bounded_size(lengths, size):
    plan = examples(lengths).plan(size, np.random.default_rng(0))
    assert sorted(np.concatenate(plan)) == list(range(len(lengths)))
    assert max(map(len, plan)) <= 1.25 * size


def test_a_few_last_examples_join_the_batch_before():
    for count, sizes in ((65, [32, 33]), (72, [32, 32, 8]), (3, [3])):
        for frames in (4, None):
            rows = Examples([series([4] * count, frames)], np.arange(count), torch.zeros(count))
            assert sorted(map(len, rows.plan(32, np.random.default_rng(0)))) == sorted(sizes)


def test_bucketing_saves_padding_and_a_long_clip_goes_alone():
    lengths = np.array([60_000, *np.random.default_rng(0).integers(50, 500, 999)])
    plan = examples(lengths).plan(32, np.random.default_rng(0))
    assert [len(batch) for batch in plan if 0 in batch] == [1]
    assert sum(len(batch) * lengths[batch].max() for batch in plan) < 1.15 * lengths.sum()


def test_without_bucketing_every_batch_has_short_and_long_clips():
    lengths = np.arange(100, 740)
    plan = replace(examples(lengths), by_length=False).plan(32, np.random.default_rng(0))
    assert sorted(np.concatenate(plan)) == list(range(len(lengths)))
    assert min(np.ptp(lengths[batch]) for batch in plan) > 400


@pytest.mark.parametrize("frames", [None, 4])
def test_a_series_is_cut_or_padded_alike_from_shards_and_from_the_device(frames):
    mapped, places = series([2, 6, 5], frames), np.array([2, 0])
    batch = mapped.take(places)
    values = batch if frames else batch.values
    np.testing.assert_array_equal(values[0], mapped.rows[2][:, :frames])
    assert (values[1, :, 2:] == -80).all()
    torch.testing.assert_close(mapped.held_on(CPU).take(places), batch)


def test_a_series_scaler_ignores_padding():
    scaler, rows = Standardise((3, 1)), series([2, 50, 9])
    scaler.fit([rows.take(np.array([0, 1])), rows.take(np.array([2]))])
    np.testing.assert_allclose(scaler.mean[:, 0], np.hstack(rows.rows).mean(axis=1), 1e-5)
    np.testing.assert_allclose(scaler.deviation[:, 0], np.hstack(rows.rows).std(axis=1), 1e-5)


@given(st.floats(-1e20, 1e20))
def test_no_value_swamps_a_scaler(value):
    torch.manual_seed(0)
    scaler, rows = Standardise((2,)), torch.randn(100, 2) * torch.tensor([1, 3e-8])
    scaler.fit([rows])
    torch.testing.assert_close(scaler(rows), (rows - rows.mean(0)) / rows.std(0, correction=0))
    assert scaler(torch.full((1, 2), value)).abs().max() <= 6.001


@pytest.mark.parametrize("shape", [(162,), (64, 64)])
def test_masks_put_the_mean_in_masked_copies_alone(shape):
    values, mean = torch.rand(1, *shape), -1 - torch.rand(shape)
    masks = {1: SpecAugment(frequency_masks=3)}
    both = Examples([Table(values.clone())], np.array([0, 0]), torch.zeros(2), masks)
    ((plain, masked),), ((_, again),) = (
        both.take_masked(np.arange(2), [mean], seed) for seed in (0, 1)
    )
    assert torch.equal(plain, values[0])
    assert torch.equal(masked, torch.where(masked < 0, mean, values[0]))
    assert not torch.equal(masked < 0, again < 0)


def test_the_next_batch_loads_while_this_one_is_in_use():
    taken = [threading.Event() for _ in range(3)]

    def take(chosen):
        taken[chosen].set()
        return [torch.tensor(chosen)]

    batches = loaded(range(3), take, CPU)
    assert next(batches) == [0]
    assert taken[1].wait(60)
    assert (taken[2].is_set(), list(batches)) == (False, [[1], [2]])
