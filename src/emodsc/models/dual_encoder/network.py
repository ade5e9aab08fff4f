"""Word vectors, then spectrogram vectors, read by one LSTM."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from emodsc.core.errors import EmodscError
from emodsc.core.progress import Progress
from emodsc.models.base import Shape
from emodsc.models.dual_encoder import alexnet, speech2vec
from emodsc.models.dual_encoder.fusion import Fusion
from emodsc.models.dual_encoder.settings import DualEncoder
from emodsc.models.dual_encoder.speech2vec import Speech2Vec, Words, segment_words
from emodsc.models.layers.cpu import Dropout
from emodsc.models.layers.frames import Frames, is_real
from emodsc.models.layers.settling import settle_norms
from emodsc.models.layers.standardise import Standardise

_UNITS = 128


class DualNetwork(nn.Module):
    def __init__(self, settings: DualEncoder, shapes: Sequence[Shape], classes: int) -> None:
        super().__init__()
        if shapes[1][0] < alexnet.MIN_SIDE:
            raise EmodscError(
                f"The dual encoder needs {alexnet.MIN_SIDE} spectrogram bins or more."
            )
        self.settings = settings
        self.cepstra_scaler, self.spectrogram_scaler = map(Standardise, shapes)
        self.speech2vec = Speech2Vec(shapes[0][0])
        self.projection = nn.Linear(speech2vec.WIDTH, alexnet.WIDTH)
        self.alexnet = alexnet.AlexNet()
        self.fusion = Fusion(alexnet.rows_for(shapes[1][0]))
        self.lstm = nn.LSTM(alexnet.WIDTH, _UNITS, batch_first=True)
        self.head = nn.Sequential(Dropout(0.5), nn.Linear(_UNITS, classes))

    def fit_inputs(self, batches: Iterable[list[Frames]]) -> None:
        """Fit the scalers, and pre-train Speech2Vec, which then stays as it is."""
        self.cepstra_scaler.fit(cepstra for cepstra, _ in batches)
        self.spectrogram_scaler.fit(spectrograms for _, spectrograms in batches)
        optimiser = torch.optim.Adam(self.speech2vec.parameters(), 0.001)
        progress = Progress("Speech2Vec", self.settings.pretraining_epochs)
        for _ in range(self.settings.pretraining_epochs):
            for batch in batches:
                words = self.words(*batch)
                loss = self.speech2vec.skip_gram_loss(words, self.settings.context_words)
                if loss is not None:
                    loss.backward()
                    optimiser.step()
                    optimiser.zero_grad()
            progress.advance()

    def words(self, cepstra: Frames, spectrograms: Frames) -> Words:
        levels = (10 * (10 ** (spectrograms.values.float() / 10)).sum(dim=1).log10()).cpu().numpy()
        scaled, pieces, clips = self.cepstra_scaler(cepstra.values), [], []
        lengths = zip(cepstra.lengths.tolist(), spectrograms.lengths.tolist(), strict=True)
        for clip, (own, timed) in enumerate(lengths):
            for start, stop in segment_words(levels[clip, :timed], self.settings.hop_ms):
                # The two features' frame counts differ by their edges.
                pieces.append(scaled[clip, :, start * own // timed : -(-stop * own // timed)].T)
                clips.append(clip)
        numbers = torch.tensor([list(map(len, pieces)), clips], device=scaled.device)
        return Words(pad_sequence(pieces, batch_first=True), *numbers)

    def settle(self, batches: Iterable[list[Frames]]) -> None:
        settle_norms(self, batches, self)

    def forward(self, cepstra: Frames, spectrograms: Frames) -> Tensor:
        with torch.no_grad():
            words = self.words(cepstra, spectrograms)
            vectors = self.speech2vec(words)[0]
        scaled = spectrograms._replace(values=self.spectrogram_scaler(spectrograms.values))
        columns, lengths = self.alexnet(scaled)
        spoken, seen = self.fusion(vectors, columns)
        said, counts = words.clips.bincount(), lengths * columns.shape[1]
        parts = self.projection(spoken).split(said.tolist()), seen.split(counts.tolist())
        sequences = [torch.cat(pair) for pair in zip(*parts, strict=True)]
        states = self.lstm(pad_sequence(sequences, batch_first=True))[0]
        steps = said + counts
        total = (states * is_real(steps, states.shape[1])[..., None]).sum(dim=1)
        logits: Tensor = self.head(total / steps[:, None])
        return logits
