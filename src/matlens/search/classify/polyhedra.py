"""The overlap of classes' convex hulls in space.

A hull is a list of faces, each three rows of its points, anticlockwise seen from outside. Every test of side is a
determinant set against the volume of the points' bounding box, so the terms' scales do not matter.
"""

import numpy as np

from matlens.arrays import Bools, Floats, Ints, kernel

_FLAT = 1e-10
_ROUNDING = 1e-13


def within_polyhedron(points: Floats, others: Floats, width: float) -> Bools:
    """Which of the others lie in the points' convex hull, or within ``width`` of it. A flat hull holds none."""
    points, others = (np.array(part, dtype=float, order="C") for part in (points, others))
    faces, planes = np.empty((2 * len(points) + 4, 3), dtype=np.int64), np.empty((2 * len(points) + 4, 7))
    n_faces = _hull(points, faces, planes)
    held = [n_faces > 0 and _holds(points, faces, planes[:n_faces], x, y, z, width) for x, y, z in others]
    return np.array(held, dtype=np.bool_)


@kernel
def polyhedron_overlaps(
    fixed: Floats,
    columns: Floats,
    weights: Floats,
    edges: Ints,
    pairs: Ints,
    width: float,
    limit: float,
    counts: Floats,
    sizes: Floats,
) -> None:
    """The overlap for two fixed columns with each other one. A count that passes the limit is left unfinished."""
    n_rows, n_domains = len(weights), len(edges) - 1
    points, n_faces = np.empty((n_rows, 3)), np.empty(n_domains, dtype=np.int64)
    room = 2 * n_rows + 4 * n_domains
    faces, planes = np.empty((room, 3), dtype=np.int64), np.empty((room, 7))
    for c in range(len(columns)):
        for i in range(n_rows):
            points[i, 0], points[i, 1], points[i, 2] = fixed[0, i], fixed[1, i], columns[c, i]
        for a in range(n_domains):
            n_faces[a] = -1
        counts[c] = 0.0
        for side in range(2 * len(pairs)):
            p = side // 2
            a, b = pairs[p, side % 2], pairs[p, 1 - side % 2]
            if counts[c] > limit or (side % 2 and not pairs[p, 2]):
                continue
            own, first, last = points[edges[a] : edges[a + 1]], 2 * edges[a] + 4 * a, 2 * edges[a + 1] + 4 * (a + 1)
            own_faces, own_planes = faces[first:last], planes[first:last]
            if n_faces[a] < 0:
                n_faces[a] = _hull(own, own_faces, own_planes)
            own_planes = own_planes[: n_faces[a]]
            for i in range(edges[b], edges[b + 1] if len(own) > 3 else 0):  # a flat class parts nothing
                if not n_faces[a] or _holds(
                    own, own_faces, own_planes, points[i, 0], points[i, 1], points[i, 2], width
                ):
                    counts[c] += weights[i]
                    if counts[c] > limit:
                        break
        for side in range(2 * len(pairs) if counts[c] <= limit else 0):
            p = side // 2
            a, b = pairs[p, side % 2], pairs[p, 1 - side % 2]
            if pairs[p, 2]:
                own_planes = planes[2 * edges[a] + 4 * a :][: n_faces[a]]
                size = _size(own_planes, points[edges[a] : edges[a + 1]], points[edges[b] : edges[b + 1]])
                sizes[p, c] = min(sizes[p, c], size) if side % 2 else size


@kernel
def _hull(points: Floats, faces: Ints, planes: Floats) -> int:
    """Add the points one by one to a tetrahedron; the number of faces, or 0 if the points lie in a plane."""
    volume = _tetrahedron(points, faces, planes)
    if not volume:
        return 0
    n_faces, least = 4, _ROUNDING * volume
    seen, rim = np.empty(len(faces), dtype=np.int64), np.empty((3 * len(faces), 2), dtype=np.int64)
    for i in range(len(points)):
        n_seen = n_rim = 0
        for f in range(n_faces):
            seen[n_seen] = f
            n_seen += _height(planes, f, points[i, 0], points[i, 1], points[i, 2]) > least
        for s in range(3 * n_seen):  # the horizon: the seen faces' edges that no other seen face shares
            a, b = faces[seen[s // 3], s % 3], faces[seen[s // 3], (s + 1) % 3]
            for r in range(n_rim + 1):
                if r == n_rim:
                    rim[r, 0], rim[r, 1] = a, b
                    n_rim += 1
                elif rim[r, 0] == b and rim[r, 1] == a:
                    n_rim -= 1
                    rim[r, 0], rim[r, 1] = rim[n_rim, 0], rim[n_rim, 1]
                    break
        if n_faces - n_seen + n_rim > len(faces):  # only rounding in a nearly flat hull can do this
            return 0
        for s in range(n_seen - 1, -1, -1):
            n_faces -= 1
            _set_face(points, faces, planes, seen[s], faces[n_faces, 0], faces[n_faces, 1], faces[n_faces, 2])
        for r in range(n_rim):
            _set_face(points, faces, planes, n_faces, rim[r, 0], rim[r, 1], i)
            n_faces += 1
    for f in range(n_faces):
        planes[f, 6] = least
    return n_faces


@kernel
def _tetrahedron(points: Floats, faces: Ints, planes: Floats) -> float:
    """Make four faces from points far apart; the volume of the bounding box, or 0 if the points lie in a plane."""
    a = b = c = d = 0
    extents = np.empty(3)
    for axis in range(3):
        a = b = 0
        for i in range(len(points)):
            a = i if points[i, axis] < points[a, axis] else a
            b = i if points[i, axis] > points[b, axis] else b
        extents[axis] = points[b, axis] - points[a, axis]
    volume, widest, highest, first = extents[0] * extents[1] * extents[2], 0.0, 0.0, 0
    for i in range(len(points)):
        _set_face(points, faces, planes, first, a, b, i)
        area = abs(planes[0, 0]) * extents[0] + abs(planes[0, 1]) * extents[1] + abs(planes[0, 2]) * extents[2]
        if area > widest:
            widest, c = area, i
    _set_face(points, faces, planes, first, a, b, c)
    for i in range(len(points)):
        height = _height(planes, first, points[i, 0], points[i, 1], points[i, 2])
        if abs(height) > abs(highest):
            highest, d = height, i
    if not abs(highest) > _FLAT * volume > 0:
        return 0.0
    if highest > 0:
        a, b = b, a
    corners = ((a, b, c), (b, a, d), (c, b, d), (a, c, d))
    for f in range(4):
        _set_face(points, faces, planes, f, corners[f][0], corners[f][1], corners[f][2])
    return float(volume)


@kernel
def _set_face(points: Floats, faces: Ints, planes: Floats, f: int, a: int, b: int, c: int) -> None:
    """A face's plane is its outward normal, of twice its area in length; its first corner; and, once
    the hull is finished, the height that is only rounding.
    """
    faces[f, 0], faces[f, 1], faces[f, 2] = a, b, c
    for axis in range(3):
        u, v = (axis + 1) % 3, (axis + 2) % 3
        planes[f, axis] = (points[b, u] - points[a, u]) * (points[c, v] - points[a, v]) - (
            points[b, v] - points[a, v]
        ) * (points[c, u] - points[a, u])
        planes[f, 3 + axis] = points[a, axis]


@kernel
def _height(planes: Floats, f: int, x: float, y: float, z: float) -> float:
    return float(
        planes[f, 0] * (x - planes[f, 3]) + planes[f, 1] * (y - planes[f, 4]) + planes[f, 2] * (z - planes[f, 5])
    )


@kernel
def _holds(points: Floats, faces: Ints, planes: Floats, x: float, y: float, z: float, width: float) -> bool:
    inside = True
    for f in range(len(planes)):
        height = _height(planes, f, x, y, z)
        if height > planes[f, 6]:
            if height > width * np.sqrt(planes[f, 0] ** 2 + planes[f, 1] ** 2 + planes[f, 2] ** 2):
                return False
            inside = False
    for f in range(0 if inside else len(planes)):  # near every plane, but perhaps beyond an edge or a corner
        if _height(planes, f, x, y, z) > 0 and _is_near(points, faces, planes, f, x, y, z, width):
            return True
    return inside


@kernel
def _is_near(points: Floats, faces: Ints, planes: Floats, f: int, x: float, y: float, z: float, width: float) -> bool:
    """Whether a point within ``width`` of a face's plane lies over the face, or that near to one of its edges."""
    over = True
    for corner in range(3):
        a, b = faces[f, corner], faces[f, (corner + 1) % 3]
        dx, dy, dz = points[b, 0] - points[a, 0], points[b, 1] - points[a, 1], points[b, 2] - points[a, 2]
        u, v, w = x - points[a, 0], y - points[a, 1], z - points[a, 2]
        along = min(max((u * dx + v * dy + w * dz) / (dx * dx + dy * dy + dz * dz), 0.0), 1.0)
        if (u - along * dx) ** 2 + (v - along * dy) ** 2 + (w - along * dz) ** 2 <= width * width:
            return True
        over &= (
            planes[f, 0] * (dy * w - dz * v) + planes[f, 1] * (dz * u - dx * w) + planes[f, 2] * (dx * v - dy * u) >= 0
        )
    return over


@kernel
def _size(planes: Floats, own: Floats, other: Floats) -> float:
    """The size of the overlap on a line, along the face's normal that makes it least."""
    least = 1.0
    for f in range(len(planes)):
        depth, low, high = 0.0, np.inf, -np.inf
        for i in range(len(other)):
            height = _height(planes, f, other[i, 0], other[i, 1], other[i, 2])
            low, high = min(low, height), max(high, height)
        if low > 0:
            least = min(least, -low / np.sqrt(planes[f, 0] ** 2 + planes[f, 1] ** 2 + planes[f, 2] ** 2))
        elif least > 0 and high > low:
            for i in range(len(own)):
                depth = min(depth, _height(planes, f, own[i, 0], own[i, 1], own[i, 2]))
            least = min(least, max(min(high, 0.0) - max(low, depth), 0.0) / min(-depth, high - low))
    return least
