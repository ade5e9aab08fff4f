"""CREMA-D: 91 American actors, twelve sentences, six emotions."""

import re
from pathlib import PurePath

from emodsc.corpora.base import ClipLabel, Corpus
from emodsc.corpora.download.source import Batch, Route, Source, github_lfs

COMMIT = "1658cd342dff90010aa843eaeebd53610a08b1dc"
LABELS = {
    "ANG": "anger",
    "DIS": "disgust",
    "FEA": "fear",
    "HAP": "happy",
    "NEU": "neutral",
    "SAD": "sad",
}
_NAME = re.compile(rf"(10\d\d)_([A-Z]{{3}})_({'|'.join(LABELS)})_(LO|MD|HI|XX?)")
# From the owners' VideoDemographics.csv, which most copies lack.
_WOMEN = frozenset(
    {2, 3, 4, 6, 7, 8, 9, 10, 12, 13, 18, 20, 21, 24, 25, 28, 29, 30, 37, 43, 46, 47}
    | {49, 52, 53, 54, 55, 56, 58, 60, 61, 63, 72, 73, 74, 75, 76, 78, 79, 82, 84, 89, 91}
)
_SENTENCES = ("DFA", "IEO", "IOM", "ITH", "ITS", "IWL", "IWW", "MTI", "TAI", "TIE", "TSI", "WSI")
_NEVER_RECORDED = ("1002_TIE_NEU", "1008_WSI", "1009_MTI", "1019_ITH", "1076_ITS_NEU")
# One for each actor's files, from the owners' hashes.
_CHECKSUMS = """
f52095d578a016938e0d66 3629c90caa27c9dbb9a7d4 47618b4aff0d8e6a9f2a7a b5fe8a70750929e12af805
cd0a8a4b1b6897574dff37 c2030f91d429a8cf77866f 177e205b13142655fa9a04 3e2995036c568eb91e65cb
75b40cd0f52fd3cf6e63a9 841b0e5f36df49833f42e1 ed11baac40feedcf7b4655 ffac88c218d36a659f2195
7644c00a1f310ebc31bbd7 c48258627b926c42f1a43d 74b2e3b2ca5dd9119bf36c 25704659d7e63b6ef5d814
5cc2c50b9aed89e1108ae4 27f35d682f707f95b2430d ca72397c8092b5d60b9e33 ace0c8b7740b41c586ae38
8653a8e850735e8225f568 ced04e947b5d0699bc315b 5dd655ebc4dfa5d4713074 6a8b27151e0d1e7f03f4f7
385096c584fca9c36a9cbd d08fcac7bf87879026668e cfd170490201a576b8fd43 69a7a30ac9aedb286c0061
fe7c033bc60120e71d457b 673175d6cbecb2e3cb7351 215706b20a257c69c0a4b5 f9587eedb22a5bafc4b7c5
6931d5be34e9baae1f8f33 ebb819a7d08119516239e8 de4b8348c409aa0307e655 dcaed7a534d1fae131fc5f
9ec7b26bd965252d6f62ed 3679455ddd8339b5aed176 9def4dc55ab57483eb7c79 2731545dfbe460cb9f624d
34f02ff418f5fdb4fc0abe 72565b527a7127dd0a7c3f 7a95672e4e924cc9a57815 8bca65d2e3f0eaed25ef97
45fcef7b68112ddc2e5f0c 9dca40a191237c5b50c27b b0c11e306f8eed0cbdbb0c 24cef16d9548ecd8aa97cf
8017bcf30a9f11ff8d602f bd782735512a56f239ae2c 3994b2ccbd5055c6f00868 44b051dd795f9cb0e663d6
af9e9cc9ff0d93ff75fea1 3dbae250581577eb2d8e0a d855672aff9c63eda0656e bf24842d3af2138ef9a1fe
b20defbe2ff42a33167838 c84d3a456c95ee097a2c28 d4fa5229dab870d140d869 4bad8af8ae6dedfa82d1b8
41bb0afa6bac862e7ee94b a04fa1af48d4e92ad75850 f5388a895dd7975f742e8c 88e816a3cf2a7de244fc78
b790dacd68dcc5128f462e 172fad9864a8556b8ca272 c377c619c24b84e48fef3a 86b2331820530cb651df74
2dff11b26caf97b6652d05 15bd2eb10d4ed0ecbd73f8 5460a7ea15b703d3b20e35 8a89676d1286889625d5d6
40492e6d1e927a1c4127cd 36579bb08083bc73067008 614c3b3c945c9f905f2c93 70086ea076530b4408c339
9a9e49bb4397b0a302015e 4d79de5ea9470368d0d9ac 28fd9f16edf8a05e6d6b10 fd4d04761dbfc99d5a356d
e4d157addbed8a83c6d3ed ccc929a750d471a833e0f6 7c4dabe69d28b77f18e967 e5182208d43ad64e57924e
bf9334c032754bd31ee3c6 4e66aea1e710ebb755992a fd1496ea73a99390a7be04 e2879c18bcb93d2d4533a7
1d9bdc8076a410fc5a6201 e9a32b775a8933b681c91a aeb6e35752a78470a6ab1e
"""


def parse(path: PurePath) -> ClipLabel | None:
    if not (match := _NAME.fullmatch(path.stem.upper())):
        return None
    actor, sentence, emotion, level = match.groups()
    return ClipLabel(
        # An older release spells one file's level `X`.
        name=f"{actor}_{sentence}_{emotion}_{level.ljust(2, 'X')}",
        speaker=actor,
        gender="female" if int(actor) - 1000 in _WOMEN else "male",
        language="en",
        source_label=LABELS[emotion],
    )


def batches() -> list[Batch]:
    return [Batch(_names(actor), each) for actor, each in enumerate(_CHECKSUMS.split(), 1001)]


def _names(actor: int) -> list[str]:
    names = (
        f"{actor}_{sentence}_{emotion}_{level}.wav"
        for sentence in _SENTENCES
        for emotion in LABELS
        for level in (("HI", "LO", "MD") if sentence == "IEO" and emotion != "NEU" else ("XX",))
    )
    return [name for name in names if not name.startswith(_NEVER_RECORDED)]


CREMA_D = Corpus(
    name="crema_d",
    parse=parse,
    example="1001_DFA_ANG_XX.wav",
    files=7442,
    licence="ODbL 1.0, DbCL 1.0",
    citation="Cao et al. 2014, doi:10.1109/TAFFC.2014.2336244",
    homepage="https://github.com/CheyneyComputerScience/CREMA-D",
    # The repository is 7.5 GB with its video, so the audio comes file by file.
    source=Source(
        (
            Route(github_lfs("CheyneyComputerScience/CREMA-D", COMMIT, "AudioWAV")),
            # The owners' mirror allows few anonymous requests.
            Route("https://gitlab.com/cs-cooper-lab/crema-d-mirror/-/raw/main/AudioWAV"),
        ),
        megabytes=606,
        batches=batches,
    ),
    shareable=True,
)
