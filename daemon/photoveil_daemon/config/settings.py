"""What the user can set, validated in one place for the page, the API and the CLI."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    field_validator,
)
from yarl import URL

from photoveil.options import Attribute, CoverStyle, Detection, FaceAction, Options, OutputFormat, Retrieval, Strength
from photoveil.report import Reason, Report
from photoveil_daemon.config import people
from photoveil_daemon.config.home import Home
from photoveil_daemon.config.split import load_remote
from photoveil_daemon.errors import DaemonError, ErrorCode

Preset = Literal["standard", "high-risk"]
SiteRule = Literal["protect", "anonymize", "cover", "metadata", "ask", "off"]
Hold = Literal["partial", "review"]

_HIGH_RISK = {"faces": "cover", "cover": "solid", "detection": "eager"}


def origin_of(url: str) -> str:
    """A URL's origin as a browser writes it, which is all that is ever stored of a site."""
    parts = URL(url.strip())
    if parts.scheme == "file":
        return "file://"
    if not parts.scheme or not parts.host:
        raise ValueError("a site is written like https://example.com")
    return str(parts.origin())


def _absolute(path: Path) -> Path:
    with suppress(RuntimeError):  # ~name of no user
        path = path.expanduser()
    if not path.is_absolute():
        raise ValueError("give the full path")
    return path


def _listed(names: object) -> object:
    """A flag or a query gives a list as `smile,age`, or as `none`."""
    if not isinstance(names, str):
        return names
    return () if names in ("", "none") else [name.strip() for name in names.split(",")]


Origin = Annotated[str, AfterValidator(origin_of)]
FullPath = Annotated[Path, AfterValidator(_absolute)]
Closeness = Annotated[float, Field(ge=0, le=1, allow_inf_nan=False)]
Epsilon = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Pinned = Annotated[
    tuple[Attribute, ...], BeforeValidator(_listed), AfterValidator(lambda names: tuple(sorted(set(names))))
]


class Strict(BaseModel):
    """A misspelt key is an error: ignoring it would quietly weaken protection."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class Defaults(Strict):
    faces: FaceAction = "cloak"
    strength: Strength = "balanced"
    retrieval: Retrieval = "hide"
    format: OutputFormat = "same"
    cover: CoverStyle = "solid"
    detection: Detection = "normal"
    closeness: Closeness = Options.closeness
    epsilon: Epsilon = Options.epsilon
    pinned: Pinned = Options.pinned
    keep_credit: bool = False


class Overrides(Strict):
    """What one request, command or folder asks for. None leaves it to the settings."""

    preset: Preset | None = None
    faces: FaceAction | None = None
    strength: Strength | None = None
    retrieval: Retrieval | None = None
    format: OutputFormat | None = None
    cover: CoverStyle | None = None
    detection: Detection | None = None
    closeness: Closeness | None = None
    epsilon: Epsilon | None = None
    pinned: Pinned | None = None
    keep_credit: bool | None = None
    seed: Annotated[int, Field(ge=0, lt=2**63)] | None = None


class Naming(Strict):
    """An enrolled person's name."""

    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=80)]


class Folder(Strict):
    path: FullPath
    out: FullPath | None = None
    """None replaces photos in place."""
    options: Overrides = Field(default_factory=Overrides)
    settle: Annotated[float, Field(gt=0, le=3600)] = 2.0
    """For how many seconds a file must stay unchanged before it counts as written."""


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
    retention_days: Annotated[int, Field(ge=1, le=36500, strict=True)] | None = 365
    device: Annotated[str, Field(pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$")] = "auto"
    models: FullPath | None = None
    index: FullPath | None = None
    pack: bool = True

    @field_validator("sites", mode="wrap")
    @classmethod
    def _one_rule_a_site(cls, given: Any, validated: Callable[[Any], dict[str, SiteRule]]) -> dict[str, SiteRule]:
        rules = validated(given)
        for site, rule in given.items():
            if rules[origin_of(site)] != rule:
                raise ValueError(f"{origin_of(site)} has two rules")
        return rules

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
    chosen = settings.chosen(overrides)
    named = settings.high_risk(overrides) or (overrides and overrides.faces)
    return Options(
        **chosen,
        people=people.for_engine(home, chosen["faces"] if named else None),
        models=settings.models,
        pack=home.pack if settings.pack and any(home.pack.glob("*.json")) else None,
        index=settings.index,
        split=load_remote(home),
        device=settings.device,
    )


def _key(error: ValidationError) -> str:
    return ".".join(str(part) for part in error.errors()[0]["loc"] if part != "[key]")


def complaint(error: ValidationError) -> str:
    """The first thing wrong, in one sentence that names the key and the value."""
    first = error.errors()[0]
    key = _key(error)
    if first["type"] == "extra_forbidden":
        return f"{key} is not a known name."
    cause = first["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    if first["type"] == "missing":
        return f"{key} is missing."
    if key and isinstance(first["input"], dict):
        return f"{key}: {cause}."
    return f"{key or 'The content'} cannot be {first['input']!r:.80}: {cause}."


Model = TypeVar("Model", bound=BaseModel)


def validate(model: type[Model], values: Mapping[str, Any], code: ErrorCode = "bad_request") -> Model:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise DaemonError(code, complaint(error), _key(error) or None) from None
