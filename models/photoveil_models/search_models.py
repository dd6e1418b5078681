"""The hub's networks that hiding from image search needs. Importing this loads none."""

from dataclasses import dataclass
from pathlib import Path

from photoveil_models.hub import HubFile
from photoveil_models.pack import State


@dataclass(frozen=True)
class SearchFile:
    """They lie in the hub's cache, where the library finds them too. So the pack's `folder` plays no part."""

    name: str
    role: str
    bytes: int
    on_hub: HubFile
    licence: str = "Apache-2.0"

    def path(self, folder: Path | None = None) -> Path:
        return self.on_hub.cached

    def state(self, folder: Path | None = None, *, hashed: bool = False) -> State:
        if not self.path().exists():
            return "missing"
        whole = self.path().stat().st_size == self.bytes and (not hashed or self.on_hub.is_at(self.path()))
        return "ready" if whole else "damaged"

    def put_to_use(self, folder: Path) -> None:
        """Being there is enough."""


SEARCH = (
    SearchFile(
        "resnet18",
        "hide",
        46_807_446,
        HubFile(
            "timm/resnet18.a1_in1k",
            "model.safetensors",
            "491b427b45c94c7fb0e78b5474cc919aff584bbf",
            "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
        ),
    ),
    SearchFile(
        "resnet18-classic",
        "hide",
        46_812_324,
        HubFile(
            "microsoft/resnet-18",
            "model.safetensors",
            "65a5785d9156231087c481e0c7dd33a5ff6f7e3e",
            "1cf00ee468998c23d084361b02cffadabacb5074105564c596b8079f77ecb126",
        ),
    ),
    SearchFile(
        "resnet50",
        "search",
        102_469_840,
        HubFile(
            "timm/resnet50.a1_in1k",
            "model.safetensors",
            "767268603ca0cb0bfe326fa87277f19c419566ef",
            "773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb",
        ),
    ),
    SearchFile(
        "deit-tiny",
        "hide",
        22_883_348,
        HubFile(
            "timm/deit_tiny_patch16_224.fb_in1k",
            "model.safetensors",
            "80e968688553f219e4a86f940ed945a23709c16f",
            "21d4764d94f6c3ffdb6da3581115a0a1ee2d505537d96883b540e54766407c9e",
        ),
    ),
    SearchFile(
        "dinov2",
        "hide",
        88_249_960,
        HubFile(
            "facebook/dinov2-small",
            "model.safetensors",
            "ed25f3a31f01632728cabb09d1542f84ab7b0056",
            "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
        ),
    ),
)


def needed_at(strength: str) -> tuple[SearchFile, ...]:
    """Those that a photo waits for. The last two are transformers, which a CPU uses only at `strong`."""
    return SEARCH if strength == "strong" else SEARCH[:-2]
