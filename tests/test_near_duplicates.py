import numpy as np
import pytest
from builders import params_for, run_catalog, run_to_datasets, voice, write_clip
from near_duplicates import WAYS, plant

from emodsc.audio.fingerprint import SIZE
from emodsc.corpora.voices import generate
from emodsc.dataset.groups import connected
from emodsc.dataset.near_duplicates import candidate_pairs


@pytest.mark.parametrize("way", WAYS)
def test_a_copy_under_another_speaker_is_flagged_and_left_out(workspace, way):
    folder = workspace.raw / "synthetic"
    generate(folder, speakers=3, takes=2)
    plant(folder / "synthetic_f1_anger_1.wav", folder / "synthetic_m1_anger_9", way)
    assert run_to_datasets(workspace, params_for(dataset={"balance": "none"})).rows.height == 42
    (reason,) = run_catalog(workspace, params_for())["excluded"].drop_nulls()
    assert reason.startswith("near-duplicate: the same take as synthetic/synthetic_")


def test_a_copy_under_another_label_takes_both_out(workspace):
    folder = workspace.raw / "emodb"
    plant(write_clip(folder / "03a01Wa.wav", voice(1, 2)), folder / "03a01Ta", "mp3")
    assert (
        run_catalog(workspace, params_for(["emodb"]))["excluded"]
        .str.starts_with("conflict")
        .all(ignore_nulls=False)
    )


def test_planted_real_clips_are_found_and_repetitions_are_not(workspace, real_data):
    corpora = ["crema_d", "emodb", "ravdess", "tess"]
    for corpus in corpora:
        (workspace.raw / corpus).symlink_to(real_data / "corpora" / corpus)
    before = run_catalog(workspace, params_for(corpora)).drop_nulls("take")
    assert before["take"].n_unique() == before["audio_hash"].n_unique()
    chosen = before.sample(100, seed=0)
    for number, path in enumerate(chosen["path"]):
        plant(workspace.root / path, workspace.raw / f"copies/x/{number:03}", WAYS[number % 4])
    options = {"copies": {"label_folders": True}}
    after = run_catalog(workspace, params_for([*corpora, "copies"], corpora_options=options))
    takes = dict(after["clip_id", "take"].rows())
    copies = after.filter(corpus="copies")["take"]
    assert (
        sum(takes[clip] == take for clip, take in zip(chosen["clip_id"], copies, strict=True)) >= 95
    )


def test_candidates_grow_no_faster_than_the_clips_even_if_all_are_alike():
    fingerprint = np.random.default_rng(0).bytes(SIZE)
    pairs = candidate_pairs([fingerprint] * 2000)
    assert len(pairs) <= 3 * 2000
    assert set(connected(pairs).values()) == {0}
