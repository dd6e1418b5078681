"""Test photos, made from the ones that packages ship."""

import io
from functools import cache

import numpy as np
from matplotlib.cbook import get_sample_data
from PIL import ExifTags, Image
from skimage import data
from sklearn.datasets import load_sample_image


@cache
def astronaut():
    return Image.fromarray(data.astronaut())


def head():
    return astronaut().crop((130, 20, 320, 220))


@cache
def hopper():
    with get_sample_data("grace_hopper.jpg") as file:
        return Image.fromarray(np.asarray(Image.open(file)))


@cache
def landscape():
    return Image.fromarray(load_sample_image("china.jpg"))


def two_people():
    photo = Image.new("RGB", (1024, 600), "grey")
    photo.paste(astronaut(), (0, 40))
    photo.paste(hopper(), (512, 0))
    return photo


def saved(image, format="JPEG", **options):
    file = io.BytesIO()
    image.save(file, format, **({"quality": 92} | options))
    return file.getvalue()


def with_gps(image, format="JPEG"):
    exif = Image.Exif()
    exif[ExifTags.Base.Make] = "SecretCamera"
    exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSLatitudeRef: "N", ExifTags.GPS.GPSLatitude: (48.0, 51.0, 30.0)}
    return saved(image, format, exif=exif.tobytes())
