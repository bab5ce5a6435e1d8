const std = @import("std");
const console = @import("console.zig");

const heap = std.heap.smp_allocator;

const Node = struct {
    left: ?*Node = null,
    right: ?*Node = null,

    fn build(allocator: std.mem.Allocator, depth: u6) *Node {
        const node = allocator.create(Node) catch @panic("out of memory");
        node.* = .{};
        if (depth > 0) node.* = .{ .left = build(allocator, depth - 1), .right = build(allocator, depth - 1) };
        return node;
    }

    fn count(node: *const Node) usize {
        return if (node.left) |left| 1 + left.count() + node.right.?.count() else 1;
    }

    fn drop(node: *Node) void {
        if (node.left) |left| left.drop();
        if (node.right) |right| right.drop();
        heap.destroy(node);
    }
};

fn churn(depth: u6, trees: usize, total: *std.atomic.Value(usize)) void {
    var arena = std.heap.ArenaAllocator.init(heap);
    defer arena.deinit();
    const in_arena = console.is(3, "arena");
    var nodes: usize = 0;
    for (0..trees) |_| {
        const tree = Node.build(if (in_arena) arena.allocator() else heap, depth);
        nodes += tree.count();
        if (in_arena) _ = arena.reset(.retain_capacity) else tree.drop();
    }
    _ = total.fetchAdd(nodes, .monotonic);
}

fn report(depth: u6, trees: usize, threads: usize) !void {
    var total = std.atomic.Value(usize).init(0);
    const others = try heap.alloc(std.Thread, threads - 1);
    defer heap.free(others);
    for (others, 1..) |*other, t| other.* = try std.Thread.spawn(.{}, churn, .{ depth, (trees + t) / threads, &total });
    churn(depth, trees / threads, &total);
    for (others) |other| other.join();
    try console.print("{d}", .{total.load(.monotonic)});
}

pub fn main() !void {
    const depth = try console.number(u6, 1);
    try report(depth + 1, 1, 1);
    var arena = std.heap.ArenaAllocator.init(heap);
    const long_lived = Node.build(if (console.is(3, "arena")) arena.allocator() else heap, depth);
    var d: u6 = 4;
    while (d <= depth) : (d += 2) try report(d, @as(usize, 1) << (depth + 4 - d), try console.number(usize, 2));
    try console.print("{d}", .{long_lived.count()});
}
