const std = @import("std");
const console = @import("console.zig");

const heap = std.heap.smp_allocator;

pub fn main() !void {
    const n = try console.number(usize, 2);
    var sum: usize = 0;
    if (console.is(1, "pairs")) {
        for (0..n) |i| {
            const block = try heap.create([6]usize);
            defer heap.destroy(block);
            block[0] = i;
            std.mem.doNotOptimizeAway(block);
            sum += block[0];
        }
    } else {
        const blocks = try heap.alloc(*[3]usize, n);
        for (0..10) |_| {
            for (blocks, 0..) |*block, i| {
                block.* = try heap.create([3]usize);
                block.*[0] = i;
            }
            for (blocks) |block| {
                sum += block[0];
                heap.destroy(block);
            }
        }
    }
    try console.print("{d}", .{sum});
}
