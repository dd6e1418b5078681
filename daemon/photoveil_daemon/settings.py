"""What the user can set, validated in one place for the page, the API and the CLI."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from photoveil.options import CoverStyle, Detection, Options, OutputFormat, Retrieval, Strength
from photoveil.report import Reason, Report
from photoveil_daemon.errors import DaemonError
from photoveil_daemon.home import Home

Faces = Literal["cloak", "cover", "keep"]
Preset = Literal["standard", "high-risk"]
SiteRule = Literal["protect", "metadata", "ask", "off"]
Hold = Literal["partial", "review"]

_HIGH_RISK = {"faces": "cover", "cover": "solid", "detection": "eager"}


def origin_of(url: str) -> str:
    """A URL's origin as a browser writes it, which is all that is ever stored of a site."""
    parts = urlsplit(url.strip())
    if parts.scheme == "file":
        return "file://"
    if not parts.scheme or not parts.hostname:
        raise ValueError("a site is written like https://example.com")
    host = f"[{parts.hostname}]" if ":" in parts.hostname else parts.hostname.encode("idna").decode()
    usual = parts.port in (None, {"http": 80, "https": 443}.get(parts.scheme))
    return f"{parts.scheme}://{host}" if usual else f"{parts.scheme}://{host}:{parts.port}"


def _absolute(path: Path) -> Path:
    path = path.expanduser()
    if not path.is_absolute():
        raise ValueError("give the full path")
    return path


Origin = Annotated[str, AfterValidator(origin_of)]
FullPath = Annotated[Path, AfterValidator(_absolute)]


class Strict(BaseModel):
    """A misspelt key is an error: ignoring it would quietly weaken protection."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class Defaults(Strict):
    faces: Faces = "cloak"
    strength: Strength = "balanced"
    retrieval: Retrieval = "hide"
    format: OutputFormat = "same"
    cover: CoverStyle = "solid"
    detection: Detection = "normal"
    keep_credit: bool = False


class Overrides(Strict):
    """What one request, command or folder asks for. None leaves it to the settings."""

    preset: Preset | None = None
    faces: Faces | None = None
    strength: Strength | None = None
    retrieval: Retrieval | None = None
    format: OutputFormat | None = None
    cover: CoverStyle | None = None
    detection: Detection | None = None
    keep_credit: bool | None = None
    seed: Annotated[int, Field(ge=0, lt=2**63)] | None = None


class Folder(Strict):
    path: FullPath
    out: FullPath | None = None
    """None replaces photos in place."""
    options: Overrides = Field(default_factory=Overrides)


class Settings(Strict):
    version: Literal[1] = 1
    defaults: Defaults = Field(default_factory=Defaults)
    preset: Preset = "standard"
    review: bool = False
    neutral_names: bool = False
    sites: dict[Origin, SiteRule] = {}
    accepted_reasons: tuple[Reason, ...] = ()
    folders: tuple[Folder, ...] = ()
    vault: FullPath | None = None
    retention_days: Annotated[int, Field(ge=1, le=36500)] | None = 365
    device: Annotated[str, Field(pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$")] = "auto"
    models: FullPath | None = None
    index: FullPath | None = None
    pack: bool = False

    def high_risk(self, overrides: Overrides | None = None) -> bool:
        return ((overrides and overrides.preset) or self.preset) == "high-risk"

    def chosen(self, overrides: Overrides | None = None) -> dict[str, Any]:
        """The defaults, under the preset, under what was asked for by name."""
        asked = overrides.model_dump(exclude_none=True, exclude={"preset"}) if overrides else {}
        return self.defaults.model_dump() | (_HIGH_RISK if self.high_risk(overrides) else {}) | asked

    def hold(self, report: Report, overrides: Overrides | None = None) -> Hold | None:
        """Why this result must wait for the user, if it must."""
        if set(report.reasons) - set(self.accepted_reasons):
            return "partial"
        return "review" if self.review or self.high_risk(overrides) else None


def engine_options(home: Home, settings: Settings, overrides: Overrides | None = None) -> Options:
    """The one place where settings become the engine's options."""
    return Options(**settings.chosen(overrides), models=settings.models, index=settings.index, device=settings.device)


def complaint(error: ValidationError) -> str:
    """The first thing wrong, in one sentence that names the key and the value."""
    first = error.errors()[0]
    key = ".".join(str(part) for part in first["loc"] if part != "[key]")
    if first["type"] == "extra_forbidden":
        return f"{key} is not a known name."
    cause = first["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    if first["type"] == "missing":
        return f"{key} is missing."
    return f"{key or 'The content'} cannot be {first['input']!r:.80}: {cause}."


Model = TypeVar("Model", bound=BaseModel)


def validate(model: type[Model], values: Mapping[str, Any], code: str = "bad_request") -> Model:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise DaemonError(code, complaint(error)) from None
