"""Draws the sample pictures: python sample_images/draw.py"""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

import convcli

HERE = Path(__file__).parent
SUN = np.array([-0.55, 0.7, -0.45]) / np.linalg.norm([-0.55, 0.7, -0.45])
BALLS = [  # centre, radius and colour
    ((-1.55, 0.7, 4.9), 0.7, (0.85, 0.16, 0.12)),
    ((0.15, 1.0, 5.9), 1.0, (0.1, 0.36, 0.8)),
    ((1.45, 0.5, 4.3), 0.5, (0.95, 0.68, 0.1)),
]


def dot(a, b):
    return (a * b).sum(axis=-1, keepdims=True)


def distance_to(origins, rays, centre, radius):
    """How far each ray goes before it meets a ball; infinite if it misses."""
    along = dot(centre - origins, rays)
    inside = radius**2 - dot(centre - origins, centre - origins) + along**2
    near = along - np.sqrt(inside.clip(0))
    return np.where((inside > 0) & (near > 1e-4), near, np.inf)


def trace(origins, rays, bounces=1):
    """The colour that each ray sees: balls on a chequered floor, under a sky."""
    sky = np.array([0.82, 0.88, 0.96]) - rays[..., 1:2].clip(0) * [1.1, 0.8, 0.25]
    depth = (origins[..., 1:2] / (-rays[..., 1:2]).clip(1e-9)).clip(0, 1e3)
    tiles = np.floor((origins + depth * rays)[..., ::2]).sum(axis=-1, keepdims=True) % 2
    paint, normals = np.where(tiles, (0.86, 0.83, 0.78), (0.36, 0.38, 0.43)), np.array([0, 1, 0])
    for centre, radius, colour in BALLS:
        near = distance_to(origins, rays, np.array(centre), radius)
        hit, depth = near < depth, np.minimum(near, depth)
        paint = np.where(hit, colour, paint)
        normals = np.where(hit, (origins + depth * rays - centre) / radius, normals)
    points = origins + depth * rays + 1e-3 * normals
    lit = np.all([np.isinf(distance_to(points, SUN, np.array(c), r)) for c, r, _ in BALLS], axis=0)
    mirrored = rays - 2 * dot(rays, normals) * normals
    seen = paint * (0.3 + 0.7 * lit * dot(normals, SUN).clip(0))
    seen += lit * dot(mirrored, SUN).clip(0) ** 60
    if bounces:
        seen = 0.86 * seen + 0.14 * trace(points, mirrored, bounces - 1)
    haze = 1 - np.exp(-((depth / 22) ** 2))
    return seen * (1 - haze) + sky.clip(0) * haze


def scene(width=720, height=480):
    down, across = np.mgrid[: 2 * height, : 2 * width] / (2 * height)
    rays = np.dstack([across - width / height / 2, 0.3 - down, np.full_like(down, 1.25)])
    colours = trace(np.zeros_like(rays) + np.array([0, 1.7, 0]), rays / np.sqrt(dot(rays, rays)))
    return Image.fromarray((255 * colours.clip(0, 1) ** 0.6).astype(np.uint8)).reduce(2)


def chart():
    """Edges at every angle, of every contrast and at every spacing."""
    image = Image.new("RGB", (1920, 1440), (244, 242, 236))
    pen = ImageDraw.Draw(image)
    for angle in range(0, 360, 15):
        pen.pieslice((90, 90, 900, 900), angle, angle + 7.5, (28, 32, 44))
    for ring, radius in enumerate(np.geomspace(405, 14, 22)):
        corners = 1425 - radius, 495 - radius, 1425 + radius, 495 + radius
        pen.ellipse(corners, (244, 242, 236) if ring % 2 else (37, 99, 190))
    for step in range(12):
        left = 90 + 145 * step
        pen.rectangle((left, 990, left + 145, 1150), (round(255 * step / 11),) * 3)
        pen.rectangle((left, 1190, left + 145, 1350), f"hsl({30 * step}, 70%, 50%)")
    return image.reduce(3)


def lettering():
    image = Image.new("RGBA", (1440, 540))
    font = ImageFont.load_default(400)
    ImageDraw.Draw(image).text((720, 270), "convcli", (20, 24, 34), font, "mm", stroke_width=6)
    return image.reduce(3)


def before_and_after(picture):
    edges = Image.fromarray(convcli.filter_image(picture))
    pair = Image.new("RGB", (2 * picture.width + 12, picture.height), "white")
    pair.paste(picture)
    pair.paste(edges, (picture.width + 12, 0))
    return pair


if __name__ == "__main__":
    picture = scene()
    picture.save(HERE / "scene.jpg", quality=92)
    chart().save(HERE / "chart.png", optimize=True)
    lettering().save(HERE / "text.png", optimize=True)
    before_and_after(picture).save(HERE.parent / "docs" / "before-after.jpg", quality=88)
