type Vector = [f64; 3];

struct Body {
    position: Vector,
    velocity: Vector,
    mass: f64,
}

const SOLAR_SYSTEM: [Body; 5] = [
    Body {
        position: [0.0, 0.0, 0.0],
        velocity: [-0.00038766340719874267, -0.0032753590371765707, 2.3935734080003e-05],
        mass: 39.47841760435743,
    },
    Body {
        position: [4.841431442464721, -1.1603200440274284, -0.10362204447112311],
        velocity: [0.606326392995832, 2.81198684491626, -0.02521836165988763],
        mass: 0.03769367487038949,
    },
    Body {
        position: [8.34336671824458, 4.124798564124305, -0.4035234171143214],
        velocity: [-1.0107743461787924, 1.8256623712304119, 0.008415761376584154],
        mass: 0.011286326131968767,
    },
    Body {
        position: [12.894369562139131, -15.111151401698631, -0.22330757889265573],
        velocity: [1.0827910064415354, 0.8687130181696082, -0.010832637401363636],
        mass: 0.0017237240570597112,
    },
    Body {
        position: [15.379697114850917, -25.919314609987964, 0.17925877295037118],
        velocity: [0.979090732243898, 0.5946989986476762, -0.034755955504078104],
        mass: 0.0020336868699246304,
    },
];

fn square(v: Vector) -> f64 {
    v[0] * v[0] + v[1] * v[1] + v[2] * v[2]
}

fn plus(a: Vector, b: Vector, scale: f64) -> Vector {
    [a[0] + b[0] * scale, a[1] + b[1] * scale, a[2] + b[2] * scale]
}

fn energy(bodies: &[Body; 5]) -> f64 {
    let mut total = 0.0;
    for (i, a) in bodies.iter().enumerate() {
        total += 0.5 * a.mass * square(a.velocity);
        for b in &bodies[i + 1..] {
            total -= a.mass * b.mass / square(plus(a.position, b.position, -1.0)).sqrt();
        }
    }
    total
}

fn advance(bodies: &mut [Body; 5], dt: f64) {
    let mut rest = &mut bodies[..];
    while let [a, others @ ..] = rest {
        for b in others.iter_mut() {
            let apart = plus(a.position, b.position, -1.0);
            let scale = dt / (square(apart) * square(apart).sqrt());
            a.velocity = plus(a.velocity, apart, -b.mass * scale);
            b.velocity = plus(b.velocity, apart, a.mass * scale);
        }
        rest = others;
    }
    for body in bodies {
        body.position = plus(body.position, body.velocity, dt);
    }
}

fn main() {
    let steps: u64 = std::env::args().nth(1).unwrap().parse().unwrap();
    let mut bodies = SOLAR_SYSTEM;
    println!("{}", energy(&bodies));
    (0..steps).for_each(|_| advance(&mut bodies, 0.01));
    println!("{}", energy(&bodies));
}
