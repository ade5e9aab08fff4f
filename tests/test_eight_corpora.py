"""EmoDSc at its full size, with generated audio under the real names."""

import io
import itertools

import numpy as np
import polars as pl
import soundfile
from builders import voice
from owners_site import zipped
from shell import Shell

EIGHT = ["asvp_esd", "crema_d", "esd", "jl", "ravdess", "ravdess_song", "savee", "tess"]


def voices(names, seeds):
    file = io.BytesIO()
    soundfile.write(file, np.zeros(2400), 8000, format="WAV")
    header = file.getvalue()[:-4800]
    clips = ((voice(seed, 0.3, 8000) * 32_767).astype("<i2") for seed in seeds)
    return {name: header + next(clips).tobytes() for name in names}


def test_all_eight_are_downloaded_catalogued_and_split(real_data, site, tmp_path):
    seeds, changes = itertools.count(), ["accepted_terms=[savee, esd]"]
    listings = {
        name: (real_data / f"listings/{name}.txt").read_text(encoding="utf-8").splitlines()
        for name in EIGHT
    }
    # Generated audio cannot meet the owners' checksums, so those corpora come as the user's copies.
    copies = ["crema_d", "ravdess", "ravdess_song"]
    changes += [f"corpora.{name}.mirror={site.url}/{name}" for name in EIGHT if name not in copies]
    shell = Shell(tmp_path, *changes, preset="emodsc")
    for name, paths in listings.items():
        site.files[f"/{name}"] = zipped(voices(paths, seeds))
        if name in copies:
            (shell.root / f"data/raw/{name}.zip").write_bytes(site.files[f"/{name}"])
    assert "8 of 8 corpora" in shell.run("dvc", "repro", "card")
    catalog = pl.read_parquet(shell.root / "data/catalog.parquet")
    assert dict(catalog["corpus"].value_counts().rows()) == {n: len(p) for n, p in listings.items()}
    assert catalog["clip_id"].is_unique().all()
    # The counts follow from the names. Of so many short tones, a few sound alike.
    by_sound = pl.col("excluded").str.contains("the same audio as")
    assert catalog.filter(by_sound).height < catalog.height / 1000
    in_scheme = catalog.filter(pl.col("excluded").is_null() | by_sound).drop_nulls("emotion")
    counts = dict(in_scheme.filter(pl.col("corpus") != "asvp_esd")["corpus"].value_counts().rows())
    assert sum(counts.values()) == 33_186 - 1552
    rows = pl.read_parquet(shell.root / "data/datasets/main.parquet")
    assert set(rows.filter(split="test")["corpus"]) == set(EIGHT) - {"tess"}
    assert rows.select("speaker", "split").n_unique() == rows["speaker"].n_unique()
