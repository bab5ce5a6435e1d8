const std = @import("std");
const console = @import("console.zig");

const heap = std.heap.smp_allocator;
var hash: u32 = 0;

fn fold(value: u32) void {
    hash = hash *% 31 +% value;
}

fn vector(keys: []const u32, timer: *std.time.Timer) !u64 {
    var values: std.ArrayList(u32) = .empty;
    for (keys) |key| try values.append(heap, key);
    var taken = timer.lap();
    if (console.is(1, "vector_sort")) {
        std.mem.sortUnstable(u32, values.items, {}, std.sort.asc(u32));
        taken = timer.lap();
    }
    for (values.items) |value| fold(value);
    return taken;
}

fn hashMap(keys: []const u32, timer: *std.time.Timer) !u64 {
    var entries = std.AutoHashMap(u32, u32).init(heap);
    for (keys, 0..) |key, i| try entries.put(key, @intCast(i));
    const inserting = timer.lap();
    var backwards = std.mem.reverseIterator(keys);
    while (backwards.next()) |key| fold(entries.get(key).?);
    return if (console.is(1, "hash_get")) timer.lap() else inserting;
}

fn orderedMap(keys: []const u32, timer: *std.time.Timer) !u64 {
    const Treap = std.Treap(u32, std.math.order);
    const Entry = struct { node: Treap.Node, value: u32 };
    var entries: Treap = .{};
    for (keys, 0..) |key, i| {
        const entry = try heap.create(Entry);
        entry.value = @intCast(i);
        var place = entries.getEntryFor(key);
        place.set(&entry.node);
    }
    const inserting = timer.lap();
    var backwards = std.mem.reverseIterator(keys);
    while (backwards.next()) |key| fold(@as(*Entry, @fieldParentPtr("node", entries.getEntryFor(key).node.?)).value);
    return if (console.is(1, "ordered_get")) timer.lap() else inserting;
}

fn list(keys: []const u32, timer: *std.time.Timer) !u64 {
    const Link = struct { node: std.DoublyLinkedList.Node = .{}, value: u32 };
    var links: std.DoublyLinkedList = .{};
    for (keys) |key| {
        const link = try heap.create(Link);
        link.* = .{ .value = key };
        links.append(&link.node);
    }
    if (console.is(1, "queue")) while (links.popFirst()) |node| {
        const link: *Link = @fieldParentPtr("node", node);
        fold(link.value);
        heap.destroy(link);
    };
    var next = links.first;
    while (next) |node| : (next = node.next) fold(@as(*Link, @fieldParentPtr("node", node)).value);
    return timer.lap();
}

pub fn main() !void {
    const keys = try heap.alloc(u32, try console.number(usize, 2));
    for (keys, 0..) |*key, i| key.* = @intCast(i);
    var state: usize = 1;
    var last = keys.len - 1;
    while (last > 0) : (last -= 1) {
        state = state * 48271 % 2147483647;
        std.mem.swap(u32, &keys[last], &keys[state % (last + 1)]);
    }
    var timer = try std.time.Timer.start();
    const taken = try switch (console.word(1)[0]) {
        'v' => vector(keys, &timer),
        'h' => hashMap(keys, &timer),
        'o' => orderedMap(keys, &timer),
        else => list(keys, &timer),
    };
    try console.print("{d} seconds={d}e-9", .{ hash, taken });
}
