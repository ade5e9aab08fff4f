"""Speech2Vec: a vector for a spoken word, learnt by generating the words around it."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import pad

from emodsc.models.layers.frames import is_real

WIDTH = 50


class Words(NamedTuple):
    """The words of a batch, clip after clip."""

    frames: Tensor
    """Shape (words, the longest word's frames, values)."""
    lengths: Tensor
    clips: Tensor
    """Which clip each word is from."""


class Speech2Vec(nn.Module):
    def __init__(self, values: int) -> None:
        super().__init__()
        # Two LSTMs, as one bidirectional would need packed sequences, which are slow on a CPU.
        self.onward = nn.LSTM(values, WIDTH // 2, batch_first=True)
        self.backward = nn.LSTM(values, WIDTH // 2, batch_first=True)
        self.decoder = nn.LSTM(values, WIDTH, batch_first=True)
        self.output = nn.Linear(2 * WIDTH, values)

    def forward(self, words: Words) -> tuple[Tensor, Tensor]:
        """Return each word's vector, and its encoder states."""
        each = torch.arange(len(words.lengths), device=words.lengths.device)
        steps = torch.arange(words.frames.shape[1], device=each.device)
        mirrored = each[:, None], (words.lengths[:, None] - 1 - steps) % len(steps)
        onward = self.onward(words.frames)[0]
        backward = self.backward(words.frames[mirrored])[0][mirrored]
        vectors = torch.cat([onward[each, words.lengths - 1], backward[:, 0]], dim=1)
        return vectors, torch.cat([onward, backward], dim=2)

    def skip_gram_loss(self, words: Words, context: int) -> Tensor | None:
        """Return the squared error of a neighbour's frames, or None if no word has a neighbour."""
        pairs = []
        for distance in range(1, context + 1):
            first = (words.clips[distance:] == words.clips[:-distance]).nonzero()
            pairs += [
                torch.hstack([first, first + distance]),
                torch.hstack([first + distance, first]),
            ]
        source, target = torch.cat(pairs).T
        if not len(source):
            return None
        vectors, states = self(words)
        real, errors = is_real(words.lengths, words.frames.shape[1]), []
        # In groups of like length, to save padding.
        for group in words.lengths[target].argsort(stable=True).chunk(4):
            heard, wanted = source[group], target[group]
            expected = words.frames[wanted, : int(words.lengths[wanted[-1]])]
            start = vectors.index_select(0, heard)[None]
            decoded = self.decoder(pad(expected, (0, 0, 1, -1)), (start, torch.zeros_like(start)))[
                0
            ]
            memory = states.index_select(0, heard)
            scores = (decoded @ memory.mT).masked_fill(~real[heard, None], -torch.inf)
            generated = self.output(torch.cat([decoded, scores.softmax(dim=2) @ memory], dim=2))
            squares = ((generated - expected) ** 2).sum(dim=2)
            errors.append((squares * real[wanted, : expected.shape[1]]).sum())
        return torch.stack(errors).sum() / len(source)


_RANGE_DB = 35
_MAX_GAP_MS, _MIN_WORD_MS, _MAX_WORD_MS = 50, 80, 600


def segment_words(level_db: NDArray[np.float32], hop_ms: float) -> list[tuple[int, int]]:
    """Return each word's first frame and the one after its last. There is at least one word."""
    shortest, longest = round(_MIN_WORD_MS / hop_ms), round(_MAX_WORD_MS / hop_ms)
    loud = np.flatnonzero(level_db >= level_db.max() - _RANGE_DB)
    runs = np.split(loud, np.flatnonzero((np.diff(loud) - 1) * hop_ms >= _MAX_GAP_MS) + 1)
    spans = [(int(run[0]), int(run[-1]) + 1) for run in runs if len(run)]
    waiting, words = [(start, stop) for start, stop in spans if stop - start >= shortest], []
    while waiting:
        start, stop = waiting.pop()
        if stop - start <= longest:
            words.append((start, stop))
        else:
            cut = start + shortest + int(level_db[start + shortest : stop - shortest + 1].argmin())
            waiting += [(start, cut), (cut, stop)]
    return sorted(words) or [(0, len(level_db))]
