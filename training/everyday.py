"""Aligned faces from event photos: children, profiles and small faces. Nobody knows who is who."""

import io
import zipfile
from pathlib import Path

import numpy as np
import torch
from PIL import Image


def load_everyday(shared: Path) -> torch.Tensor:
    """N x 3 x 128 x 128 bytes, as `celeba.Faces.pixels`."""
    with zipfile.ZipFile(shared / "data" / "faces-everyday.zip") as archive:
        names = sorted(name for name in archive.namelist() if name.endswith(".webp"))
        pixels = [np.asarray(Image.open(io.BytesIO(archive.read(name))).convert("RGB")) for name in names]
    return torch.from_numpy(np.stack(pixels)).permute(0, 3, 1, 2)
