"""Group strangers into kinds of face, and write each kind's mean embedding under every built-in recogniser."""

import argparse
from pathlib import Path

import torch
from safetensors.torch import save_file
from sklearn.cluster import KMeans
from torch.nn import functional as F

from photoveil.runtime.model_set import built_in
from photoveil_models.built_in import built_in_path
from training.attributes import in_batches
from training.celeba import MARGIN
from training.everyday import load_everyday

KINDS = 160
FEWEST = 8
"""A smaller group could be one person in several photos."""


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    args = parser.parse_args()

    device, faces = torch.device(args.device), load_everyday(args.shared)[..., MARGIN:-MARGIN, MARGIN:-MARGIN]
    embeddings = {r.name: in_batches(r.embed, faces, device).cpu() for r in built_in(device).recognisers}
    # One grouping for all, so that a row is the same kind of face to each of them.
    groups = KMeans(KINDS, n_init=1, random_state=0).fit_predict(torch.cat(list(embeddings.values()), 1).numpy())
    members = F.one_hot(torch.from_numpy(groups).long()).T.float()
    members = members[members.sum(1) >= FEWEST]
    kinds = {name: F.normalize(members @ rows).half() for name, rows in embeddings.items()}
    save_file(kinds, built_in_path("cohort"), {"version": "1"})
    print(f"{len(members)} kinds, of {members.sum(1).median():.0f} faces at the median")


if __name__ == "__main__":
    main()
