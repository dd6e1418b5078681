"""Which copies of a protected face its signature knows, and whether it tells anything of the bare face.

python -m benchmarks.signatures SHARED [--people 24] [--groups 3] [--strangers 1000]
"""

import argparse
import io
import itertools
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.linear_model import Ridge

from benchmarks.judging import Scraper, group_photos, opened, pairs
from photoveil import Options, Protector, Result
from photoveil.find import signatures
from photoveil.find.align import SIDE, TEMPLATE
from photoveil.find.detect import overlap
from photoveil.find.plan import plan
from photoveil.judge.verdict import SMALL_WIDTH
from photoveil.runtime.model_set import built_in_checker, load_models
from photoveil_models.recognisers import unit
from tests.imaging.cloaks import again, reframed, restored

IN_TURN: list[dict[str, str]] = [{}] * 4 + [{"strength": "light"}, {"faces": "anonymize"}]
ANSWERS = "left alone", "done again, needs a look", "unknown", "not found"
FORGOTTEN = 12
"""So many people are also protected again as another computer would, which has no signature of theirs."""
PARTS = {
    "Upper left quarter": (0, 0, 0.5, 0.5),
    "Lower right quarter": (0.5, 0.5, 0.5, 0.5),
    "Mouth": (0.2, 0.65, 0.6, 0.25),
    "Left half": (0, 0, 0.5, 1),
}


def protected(data: bytes, known: Sequence[bytes] = (), **options: str) -> Result:
    protector = Protector(Options(retrieval="keep", fallback="none", seed=1, **options))  # type: ignore[arg-type]
    return protector.protect(data, signatures=known)


def answers(data: bytes, places: list[complex], known: list[bytes]) -> Iterator[str]:
    options, pixels = Options(device="cpu", detection="eager"), np.asarray(opened(data))
    targets = plan(load_models(options, cloaks=False), pixels, options, ()).targets
    for place in places:
        target = min(targets, key=lambda each: abs(each.face.centre - place), default=None)
        if target is None or abs(target.face.centre - place) > target.width / 2:
            yield ANSWERS[3]
            continue
        face = signatures.lookup_key(pixels, target)
        target = signatures.with_earlier_work(signatures.narrowed(known, [face]), target, face, pixels)
        yield ANSWERS[0 if target.action == "keep" else 1 if target.protected_before else 2]


def print_copies(results: list[tuple[bytes, Result]], known: list[bytes]) -> None:
    counts: dict[tuple[bool, str], Counter[str]] = defaultdict(Counter)
    for original, result in results:
        boxes = [face.box for face in result.report.faces if face.verdict not in ("kept", "negligible")]
        before, after = opened(original), opened(result.data)
        in_place = {f"{part} pasted back": restored(after, before, boxes, PARTS[part]) for part in PARTS}
        copies = [(name, data, lambda at: at) for name, data in (in_place | {"The original": original}).items()]
        for name, data, moved in (*reframed(after, boxes), *copies):
            places = [moved(complex(x + width / 2, y + height / 2)) for x, y, width, height in boxes]
            for box, answer in zip(boxes, answers(data, places, known), strict=True):
                counts[min(box[2:]) < SMALL_WIDTH, name][answer] += 1
    print("| Faces | Copy |", " | ".join(ANSWERS), "|")
    for (small, name), count in sorted(counts.items(), key=lambda item: item[0][0]):
        print(f"| {'under' if small else 'from'} {SMALL_WIDTH} px | {name} |", *(f"{count[a]} |" for a in ANSWERS))


def print_second_cloaks(name: str, results: list[tuple[bytes, Result]], known: list[bytes]) -> None:
    """Each result is saved as JPEG 70 and protected again. `check` then compares that with the real original."""
    counts = np.zeros(4, int)
    for original, first in results:
        second = protected(again(opened(first.data), quality=70), known)
        checked = Protector().check(original, second.data).faces
        for face in second.report.faces:
            real = [each for each in checked if overlap(each.box, face.box)[1] > 0.5]
            if real and face.asked == "cloak" and face.verdict != "negligible":
                hidden = face.verdict == "hidden"
                counts += 1, face.verdict == "protected_before", hidden, hidden and real[0].exposed
    print(f"| {name} |", *(f"{count} |" for count in counts))


def directions(*known: bytes) -> np.ndarray:
    """Rows x marks x an embedding's length. The first mark is the whole face's."""
    return signatures.directions(np.concatenate(list(signatures.tables(known))))


def taken_off(published: np.ndarray, direction: np.ndarray) -> np.ndarray:
    """The published face's embedding without our change, as far as a signature tells that."""
    return unit(published - (published @ direction) * direction)


def print_leaks(shared: Path, people: list[tuple[bytes, bytes, Result]], known: list[bytes], count: int) -> None:
    """A judge has another embedding space, so a signature is carried there by a linear map, fitted on strangers."""
    scraper = Scraper(shared, "judges")
    scraper.recognisers.insert(0, built_in_checker())
    landmarks = (np.stack([TEMPLATE.real, TEMPLATE.imag], 1) + 8) / (SIDE + 16)
    with zipfile.ZipFile(shared / "data" / "faces-everyday.zip") as archive:
        names = [name for name in sorted(archive.namelist()) if name.endswith(".webp")]
        faces = (Image.open(io.BytesIO(archive.read(name))) for name in names[1 :: len(names) // count])
        strangers = [np.stack(each) for each in zip(*(scraper.embed_at(f, landmarks) for f in faces), strict=True)]
    length = strangers[0].shape[1]
    reaches = strangers[0] @ directions(*known)[:, 0].T
    print(f"\nThe furthest reach of a stranger, in {reaches.size:,} pairs: {reaches.max():.2f}")
    maps = [np.eye(length), *(Ridge(0.1, fit_intercept=False).fit(strangers[0], to).coef_ for to in strangers[1:])]
    rows: dict[str, list[list[float]]] = defaultdict(list)
    for first, second, result in people:
        if result.signature:
            own_rows = directions(result.signature).reshape(-1, length)
            a, b, published = (scraper.embed(opened(data), landmarks) for data in (first, second, result.data))
            cases = {
                "signature, its original": (own_rows, a),
                "signature, another photo": (own_rows, b),
                "published embedding, another photo": (published[0][None], b),
                "published less signature, another photo": (taken_off(published[0], own_rows[0])[None], b),
                "bare embedding, another photo": (a[0][None], b),
            }
            for name, (stored, photo) in cases.items():
                rows[name].append([(unit(stored @ m.T) @ own).max() for m, own in zip(maps, photo, strict=True)])
    print("\n| Matches (highest cosine) |", " | ".join(r.name for r in scraper.recognisers), "|")
    for name, values in rows.items():
        columns = zip(scraper.recognisers, np.transpose(values), strict=True)
        print(f"| {name} |", *(f"{(c > r.threshold).sum()} of {len(c)} ({c.max():.2f}) |" for r, c in columns))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--people", type=int, default=24)
    parser.add_argument("--groups", type=int, default=3)
    parser.add_argument("--strangers", type=int, default=1000)
    args = parser.parse_args()
    turns = zip(pairs(args.shared, "lfw", args.people), itertools.cycle(IN_TURN))
    people = [(first, second, protected(first, (), **options)) for (first, second), options in turns]
    groups = (data for _, data in reversed(list(group_photos(args.shared))) if 3 <= len(Protector().find(data)) <= 6)
    results = [(first, result) for first, _, result in people]
    results += [(data, protected(data)) for data in itertools.islice(groups, args.groups)]
    known = [result.signature for _, result in results if result.signature]
    print_copies(results, known)
    others = Counter(answer for _, second, _ in people for answer in answers(second, [125 + 125j], known))
    print("| LFW | Another photo of the person |", *(f"{others[answer]} |" for answer in ANSWERS))
    print("\n| Protected again | Faces | Known | Called hidden | Of those, not hidden from the original |")
    print_second_cloaks("With the signatures", results, known)
    print_second_cloaks("Without them", results[:FORGOTTEN], [])
    print_leaks(args.shared, people, known, args.strangers)


if __name__ == "__main__":
    main()
