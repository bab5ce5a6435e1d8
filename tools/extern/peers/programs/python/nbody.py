import math
import sys
from itertools import combinations

# Position, velocity and mass.
BODIES = [
    (
        [0.0, 0.0, 0.0],
        [-0.00038766340719874267, -0.0032753590371765707, 2.3935734080003e-05],
        39.47841760435743,
    ),
    (
        [4.841431442464721, -1.1603200440274284, -0.10362204447112311],
        [0.606326392995832, 2.81198684491626, -0.02521836165988763],
        0.03769367487038949,
    ),
    (
        [8.34336671824458, 4.124798564124305, -0.4035234171143214],
        [-1.0107743461787924, 1.8256623712304119, 0.008415761376584154],
        0.011286326131968767,
    ),
    (
        [12.894369562139131, -15.111151401698631, -0.22330757889265573],
        [1.0827910064415354, 0.8687130181696082, -0.010832637401363636],
        0.0017237240570597112,
    ),
    (
        [15.379697114850917, -25.919314609987964, 0.17925877295037118],
        [0.979090732243898, 0.5946989986476762, -0.034755955504078104],
        0.0020336868699246304,
    ),
]
PAIRS = list(combinations(BODIES, 2))


def energy() -> float:
    kinetic = sum(0.5 * mass * math.hypot(*velocity) ** 2 for _, velocity, mass in BODIES)
    return kinetic - sum(a[2] * b[2] / math.dist(a[0], b[0]) for a, b in PAIRS)


def advance(dt: float) -> None:
    for ((ax, ay, az), a, a_mass), ((bx, by, bz), b, b_mass) in PAIRS:
        x, y, z = ax - bx, ay - by, az - bz
        square = x * x + y * y + z * z
        scale = dt / (square * math.sqrt(square))
        on_a, on_b = b_mass * scale, a_mass * scale
        a[0] -= x * on_a
        a[1] -= y * on_a
        a[2] -= z * on_a
        b[0] += x * on_b
        b[1] += y * on_b
        b[2] += z * on_b
    for position, (x, y, z), _ in BODIES:
        position[0] += dt * x
        position[1] += dt * y
        position[2] += dt * z


print(energy())
for _ in range(int(sys.argv[1])):
    advance(0.01)
print(energy())
