"""Dropout that is quick on a CPU, where drawing torch's mask costs as much as a convolution."""

import numpy as np
import torch
from torch import Tensor, nn


class Dropout(nn.Dropout):
    def forward(self, batch: Tensor) -> Tensor:
        if not self.training or batch.device.type != "cpu":
            return super().forward(batch)
        # Seeded from torch, so that one seed still decides the whole run.
        bits = np.random.SFC64(int(torch.randint(2**62, ())))
        draws = bits.random_raw(batch.numel() // 4 + 1).view(np.uint16)[: batch.numel()]
        scales = (draws >= round(self.p * 2**16)) * np.float32(1 / (1 - self.p))
        # The mask takes the batch's own memory layout, which keeps the product a plain loop.
        strides = torch.empty_like(batch, device="meta").stride()
        return batch * torch.from_numpy(scales).as_strided(batch.shape, strides).to(batch.dtype)
