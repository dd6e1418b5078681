"""The few tags of Google's Photo Sphere XMP without which a viewer shows a sphere as a flat, bent picture."""

import re

_SIZES = "FullPanoWidth FullPanoHeight CroppedAreaImageWidth CroppedAreaImageHeight CroppedAreaLeft CroppedAreaTop"
# Pitch and roll level the horizon. They keep one decimal; the compass heading and all else go.
_VALUES = {
    "ProjectionType": r"equirectangular|cylindrical",
    "UsePanoramaViewer": r"[Tt]rue|[Ff]alse",
    **{f"{size}Pixels": r"-?\d{1,6}" for size in _SIZES.split()},
    **dict.fromkeys(("PosePitchDegrees", "PoseRollDegrees"), r"-?\d{1,3}(?:\.\d)?"),
}
_NAMESPACE = "http://ns.google.com/photos/1.0/panorama/"


def fresh_xmp(xmp: bytes) -> bytes:
    """A new packet with those tags alone; empty unless `xmp` describes a panorama."""
    if not (declared := re.search(rb"xmlns:(\w{1,32})\s*=\s*[\"']" + re.escape(_NAMESPACE.encode()), xmp)):
        return b""
    tags = {}
    for name, value in _VALUES.items():
        pattern = rf""":{name}(?:\s*=\s*["']|>)\s*({value})"""
        if found := re.search(declared[1] + pattern.encode(), xmp):
            tags[name] = found[1].decode()
    if "ProjectionType" not in tags:
        return b""
    attributes = "".join(f' GPano:{name}="{value}"' for name, value in tags.items())
    return (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        f'<rdf:Description rdf:about="" xmlns:GPano="{_NAMESPACE}"{attributes}/></rdf:RDF></x:xmpmeta>'
    ).encode()
