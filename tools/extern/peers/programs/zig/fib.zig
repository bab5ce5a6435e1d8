const console = @import("console.zig");

fn fib(n: u64) u64 {
    return if (n < 2) n else fib(n - 1) + fib(n - 2);
}

pub fn main() !void {
    try console.print("{d}", .{fib(try console.number(u64, 1))});
}
