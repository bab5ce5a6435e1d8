const console = @import("console.zig");

const Vector = @Vector(3, f64);
const Body = struct { position: Vector, velocity: Vector, mass: f64 };

var bodies = [_]Body{
    .{
        .position = .{ 0.0, 0.0, 0.0 },
        .velocity = .{ -0.00038766340719874267, -0.0032753590371765707, 2.3935734080003e-05 },
        .mass = 39.47841760435743,
    },
    .{
        .position = .{ 4.841431442464721, -1.1603200440274284, -0.10362204447112311 },
        .velocity = .{ 0.606326392995832, 2.81198684491626, -0.02521836165988763 },
        .mass = 0.03769367487038949,
    },
    .{
        .position = .{ 8.34336671824458, 4.124798564124305, -0.4035234171143214 },
        .velocity = .{ -1.0107743461787924, 1.8256623712304119, 0.008415761376584154 },
        .mass = 0.011286326131968767,
    },
    .{
        .position = .{ 12.894369562139131, -15.111151401698631, -0.22330757889265573 },
        .velocity = .{ 1.0827910064415354, 0.8687130181696082, -0.010832637401363636 },
        .mass = 0.0017237240570597112,
    },
    .{
        .position = .{ 15.379697114850917, -25.919314609987964, 0.17925877295037118 },
        .velocity = .{ 0.979090732243898, 0.5946989986476762, -0.034755955504078104 },
        .mass = 0.0020336868699246304,
    },
};

fn square(v: Vector) f64 {
    return @reduce(.Add, v * v);
}

fn times(v: Vector, scale: f64) Vector {
    return v * @as(Vector, @splat(scale));
}

fn energy() f64 {
    var total: f64 = 0;
    for (bodies, 1..) |a, next| {
        total += 0.5 * a.mass * square(a.velocity);
        for (bodies[next..]) |b| total -= a.mass * b.mass / @sqrt(square(a.position - b.position));
    }
    return total;
}

fn advance(dt: f64) void {
    for (&bodies, 1..) |*a, next| {
        for (bodies[next..]) |*b| {
            const apart = a.position - b.position;
            const scale = dt / (square(apart) * @sqrt(square(apart)));
            a.velocity -= times(apart, b.mass * scale);
            b.velocity += times(apart, a.mass * scale);
        }
    }
    for (&bodies) |*body| body.position += times(body.velocity, dt);
}

pub fn main() !void {
    try console.print("{d}", .{energy()});
    for (0..try console.number(usize, 1)) |_| advance(0.01);
    try console.print("{d}", .{energy()});
}
