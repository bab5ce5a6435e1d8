const std = @import("std");
const console = @import("console.zig");

fn scalarSum(x: []const f64) f64 {
    var sum: f64 = 0;
    for (x) |value| sum += value * value;
    return sum;
}

fn vectorSum(x: []const f64) f64 {
    var sums: @Vector(8, f64) = @splat(0);
    var rest = x;
    while (rest.len >= 8) : (rest = rest[8..]) {
        const part: @Vector(8, f64) = rest[0..8].*;
        sums += part * part;
    }
    return @reduce(.Add, sums) + scalarSum(rest);
}

pub fn main() !void {
    const x = try std.heap.smp_allocator.alloc(f64, try console.number(usize, 1));
    for (x, 0..) |*value, i| value.* = @as(f64, @floatFromInt(i % 1000)) * 0.001;
    var timer = try std.time.Timer.start();
    const sum = if (console.is(2, "vector")) vectorSum(x) else scalarSum(x);
    std.mem.doNotOptimizeAway(sum);
    try console.print("{d} seconds={d}e-9", .{ sum, timer.read() });
}
