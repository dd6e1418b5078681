"""Which copies of a protected face are known, with and without its signature, and which bare faces seem cloaked.

python -m benchmarks.signatures SHARED [--people 30] [--studio 3] [--groups 2] [--small 20] [--earlier CHECKOUT]

CHECKOUT holds the code of c2756ca.
"""

import argparse
import itertools
import pickle
import zipfile
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from sklearn.linear_model import Ridge

from benchmarks.judging import Scraper, aligned, group_photos, opened, pairs, posted
from photoveil import FaceChoice, Options, Protector, Result
from photoveil.find import signatures
from photoveil.find.align import SIDE, TEMPLATE
from photoveil.find.detect import overlap
from photoveil.find.earlier_work import EarlierWork, earlier_work
from photoveil.find.face_parts import parts_of
from photoveil.find.plan import Target, plan
from photoveil.judge.verdict import SMALL_WIDTH
from photoveil.media.image import fingerprints
from photoveil.options import Box
from photoveil.runtime.model_set import built_in_checker, load_models
from photoveil_models.recognisers import unit
from tests.imaging.cloaks import again, reframed, report_of, restored
from training.release import run_by

STRENGTHS = "balanced", "balanced", "light", "balanced", "balanced", "strong"
ANSWERS = "left alone", "partly restored", "cloaked, needs a look", "taken for new", "not found"
AGAIN = 20
"""So many people are also protected a second time."""
EARLIER = 60
_BY_A_RELEASE = """
import pickle, sys
from photoveil import Options, Protector
from photoveil.imaging.fingerprints import make

def protected(photo):
    result = Protector(Options(retrieval="keep", seed=0)).protect(photo)
    made, boxes = make(photo, result.data, result.report), [f.box for f in result.report.faces if f.action == "cloak"]
    return result.data, made.data if made else b"", boxes

pickle.dump(list(map(protected, pickle.load(sys.stdin.buffer))), sys.stdout.buffer)
"""
SHRUNK = 0.22, 0.26, 0.3
"""These make LFW's faces about 20 to 30 px wide."""
LFW_CENTRE = 125 + 125j
LANDMARKS = (np.stack([TEMPLATE.real, TEMPLATE.imag], 1) + 8) / (SIDE + 16)
"""Of a training face, which also stand in where none are found."""
PARTS = {
    "Upper left quarter": (0, 0, 0.5, 0.5),
    "Lower right quarter": (0.5, 0.5, 0.5, 0.5),
    "Mouth": (0.2, 0.65, 0.6, 0.25),
    "Eyes": (0, 0.25, 1, 0.25),
    "Left half": (0, 0, 0.5, 1),
}


def protected(data: bytes, known: Sequence[bytes] = (), choices: Sequence[FaceChoice] = (), **options: str) -> Result:
    protector = Protector(Options(retrieval="keep", fallback="none", seed=1, **options))  # type: ignore[arg-type]
    return protector.protect(data, choices=choices, signatures=known)


def planned(data: bytes) -> tuple[np.ndarray, list[Target]]:
    options, pixels = Options(device="cpu"), np.asarray(opened(data))
    targets = plan(load_models(options, cloaks=False), pixels, options, ()).targets
    return pixels, [target for target in targets if target.asked == "cloak" and not target.negligible]


def answer_to(face: EarlierWork) -> str:
    if face.target.partly_restored:
        return ANSWERS[1]
    return ANSWERS[0 if face.target.action == "keep" else 2 if face.seems_cloaked else 3]


def answer_at(place: complex, faces: list[EarlierWork]) -> str:
    near = [face for face in faces if abs(face.target.face.centre - place) < face.target.width / 2]
    return answer_to(near[0]) if near else ANSWERS[-1]


def print_counts(title: str, counts: dict[str, Counter[str]]) -> None:
    print(f"\n| {title} |", " | ".join(ANSWERS), "|")
    for name, count in counts.items():
        print(f"| {name} |", *(f"{count[answer]} |" for answer in ANSWERS), flush=True)


def cloaked_boxes(result: Result) -> list[Box]:
    return [face.box for face in result.report.faces if face.action == "cloak" and face.verdict != "negligible"]


def print_copies(results: list[tuple[bytes, Result]], known: list[bytes]) -> None:
    tables: dict[str, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    for original, result in results:
        if not (boxes := cloaked_boxes(result)):
            continue
        before, after = opened(original), opened(result.data)
        in_place = {f"{part} pasted back": restored(after, before, boxes, PARTS[part]) for part in PARTS}
        copies = [(name, data, lambda at: at) for name, data in (in_place | {"The original": original}).items()]
        for name, data, moved in [*reframed(after, boxes), *copies]:
            pixels, targets = planned(data)
            for title, stored in ("With the records", known), ("Without them", []):
                faces = earlier_work(pixels, targets, stored)
                for x, y, width, height in boxes:
                    size = f"{'under' if min(width, height) < SMALL_WIDTH else 'from'} {SMALL_WIDTH} px"
                    answer = answer_at(moved(complex(x + width / 2, y + height / 2)), faces)
                    tables[f"{title}, {size}"][name][answer] += 1
    for title, counts in tables.items():
        print_counts(title, counts)


def records_of(original: bytes, result: Result) -> list[bytes]:
    """Its signature and its traces, as the daemon keeps them."""
    made = fingerprints.make(original, result.data, result.report)
    traces = made and fingerprints.traces_in(made.data, result.report, signed=bool(result.signature))
    return [each for each in (result.signature, traces) if each]


def protected_by(release: Path, photos: list[bytes]) -> list[tuple[bytes, bytes | None]]:
    """Each photo as that checkout protects it, and the traces that an upgrade takes from its history."""
    return [
        (data, fingerprints.traces_in(fingerprint, report_of(boxes), signed=False))
        for data, fingerprint, boxes in pickle.loads(run_by(release, _BY_A_RELEASE, given=pickle.dumps(photos)))
    ]


def print_earlier(shared: Path, release: Path) -> list[bytes]:
    """One copy of each that is taken for new is cloaked again, and compared with another photo of its owner."""
    firsts, seconds = zip(*pairs(shared, "lfw", EARLIER), strict=True)
    outputs, scraper = protected_by(release, list(firsts)), Scraper(shared, "judges")
    traces = [each for _, each in outputs if each]
    for title, known in ("Of another release, with its history", traces), ("Without it", []):
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        rows = list[list[int]]()
        for first, second, (output, _) in zip(firsts, seconds, outputs, strict=True):
            missed = []
            for name, data, moved in reframed(opened(output), [(75, 65, 100, 120)]):
                counts[name][answer := answer_at(moved(LFW_CENTRE), earlier_work(*planned(data), known))] += 1
                missed += [data] if answer == ANSWERS[3] else []
            counts["The original"][answer_at(LFW_CENTRE, earlier_work(*planned(first), known))] += 1
            if missed:
                other, redone = scraper.embed(opened(second), LANDMARKS), protected(missed[len(rows) % len(missed)])
                matched = scraper.matches(scraper.embed(posted(opened(redone.data)), LANDMARKS), other).any()
                rows.append([not redone.report.reasons, bool(matched) and not redone.report.reasons])
        print_counts(title, counts)
        promised, broken = np.reshape(rows, (-1, 2)).sum(0)
        print(f"\n{len(rows)} cloaked again. Of {promised:.0f} called protected, {broken:.0f} match.")
    return traces


def print_false_alarms(shared: Path, known: list[bytes]) -> None:
    sets = {name: itertools.chain(*pairs(shared, name, count)) for name, count in (("lfw", 200), ("studio", 30))}
    counts = {
        name: Counter(answer_to(face) for data in photos for face in earlier_work(*planned(data), known))
        for name, photos in (sets | {"groups": (data for _, data in group_photos(shared))}).items()
    }
    print_counts("Bare faces", counts)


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
                counts += 1, face.action == "keep", hidden, hidden and real[0].exposed
    print(f"| {name} |", *(f"{count} |" for count in counts))


def print_restored(scraper: Scraper, people: list[tuple[bytes, bytes, Result]]) -> None:
    """Whether a partly restored face is better hidden as it is, or under a second cloak."""
    matches: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(2, int))
    for first, second, result in people:
        boxes, other = cloaked_boxes(result), scraper.embed(opened(second), LANDMARKS)
        for part in "Lower right quarter", "Mouth", "Left half":
            copy = restored(opened(result.data), opened(first), boxes, PARTS[part])
            both = copy, protected(copy, choices=[FaceChoice(box, "cloak") for box in boxes]).data
            matches[part] += [scraper.matches(scraper.embed(posted(opened(d)), LANDMARKS), other).sum() for d in both]
    print(f"\n| Pasted back: matches of {len(people) * len(scraper.recognisers)} | Left alone | Cloaked again |")
    for part, counts in matches.items():
        print(f"| {part} |", *(f"{count} |" for count in counts))


def directions(*known: bytes) -> np.ndarray:
    return signatures.directions(np.concatenate(list(signatures.tables(known))))


def taken_off(published: np.ndarray, direction: np.ndarray) -> np.ndarray:
    """The published face's embedding without our change, as far as a signature tells that."""
    return unit(published - (published @ direction) * direction)


def print_leaks(shared: Path, people: list[tuple[bytes, bytes, Result]], known: list[bytes], count: int) -> None:
    """A judge has another embedding space, so what is stored is carried there by a linear map, fitted on others."""
    scraper = Scraper(shared, "judges")
    scraper.recognisers.insert(0, built_in_checker())
    with zipfile.ZipFile(shared / "data" / "faces-everyday.zip") as archive:
        names = [name for name in sorted(archive.namelist()) if name.endswith(".webp")]
        faces = [opened(archive.read(name)) for name in names[1 :: len(names) // count]]
        strangers = [np.stack(each) for each in zip(*(scraper.embed_at(f, LANDMARKS) for f in faces), strict=True)]
    length = strangers[0].shape[1]
    reaches = strangers[0] @ directions(*known).T
    print(f"\nThe furthest reach of a stranger, in {reaches.size:,} pairs: {reaches.max():.2f}")
    maps = [np.eye(length), *(Ridge(0.1, fit_intercept=False).fit(strangers[0], to).coef_ for to in strangers[1:])]
    squares = (aligned(face, LANDMARKS).astype(np.uint8) for face in faces)
    sketches = unit(np.array([parts_of(square, square)[0].ravel() for square in squares], float))
    from_sketch = [Ridge(0.1).fit(sketches, to).coef_ for to in strangers]
    rows: dict[str, list[list[float]]] = defaultdict(list)
    for first, second, result in people:
        if result.signature:
            own_rows = directions(result.signature)
            a, b, published = (scraper.embed(opened(data), LANDMARKS) for data in (first, second, result.data))
            cases = {
                "signature, its original": (own_rows, a),
                "signature, another photo": (own_rows, b),
                "published embedding, another photo": (published[0][None], b),
                "published less signature, another photo": (taken_off(published[0], own_rows[0])[None], b),
                "bare embedding, another photo": (a[0][None], b),
            }
            for name, (stored, photo) in cases.items():
                rows[name].append([(unit(stored @ m.T) @ own).max() for m, own in zip(maps, photo, strict=True)])
            sketch = next(signatures.tables([result.signature]))["parts"][0, 0].ravel().astype(float)
            rows["sketch, its original"].append([unit(m @ sketch) @ own for m, own in zip(from_sketch, a, strict=True)])
    print("\n| Matches (highest cosine) |", " | ".join(r.name for r in scraper.recognisers), "|")
    for name, values in rows.items():
        columns = zip(scraper.recognisers, np.transpose(values), strict=True)
        print(f"| {name} |", *(f"{(c > r.threshold).sum()} of {len(c)} ({c.max():.2f}) |" for r, c in columns))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--people", type=int, default=30)
    parser.add_argument("--studio", type=int, default=3)
    parser.add_argument("--groups", type=int, default=2)
    parser.add_argument("--small", type=int, default=20)
    parser.add_argument("--strangers", type=int, default=400)
    parser.add_argument("--earlier", type=Path)
    args = parser.parse_args()
    turns = zip(pairs(args.shared, "lfw", args.people), itertools.cycle(STRENGTHS))
    people = [(first, second, protected(first, strength=strength)) for (first, second), strength in turns]
    groups = (data for _, data in reversed(list(group_photos(args.shared))) if 3 <= len(Protector().find(data)) <= 8)
    small = zip(pairs(args.shared, "lfw", args.small), itertools.cycle(SHRUNK))
    others = [
        *(first for first, _ in pairs(args.shared, "studio", args.studio)),
        *itertools.islice(groups, args.groups),
        *(again(opened(second), scale=scale) for (_, second), scale in small),
    ]
    results = [(first, result) for first, _, result in people] + [(data, protected(data)) for data in others]
    known = [each for original, result in results for each in records_of(original, result)]
    print_copies(results, known)
    print_false_alarms(args.shared, known + (print_earlier(args.shared, args.earlier) if args.earlier else []))
    print("\n| Protected again | Faces | Left alone | Called hidden | Of those, not hidden from the original |")
    print_second_cloaks("With the records", results[:AGAIN], known)
    print_second_cloaks("Without them", results[:AGAIN], [])
    print_restored(Scraper(args.shared, "judges"), people[: AGAIN // 2])
    print_leaks(args.shared, people, known, args.strangers)


if __name__ == "__main__":
    main()
