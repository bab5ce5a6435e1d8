const std = @import("std");

pub fn word(index: usize) []const u8 {
    return std.mem.span(std.os.argv[index]);
}

pub fn is(index: usize, text: []const u8) bool {
    return std.mem.eql(u8, word(index), text);
}

pub fn number(comptime T: type, index: usize) !T {
    return std.fmt.parseInt(T, word(index), 10);
}

pub fn print(comptime format: []const u8, values: anytype) !void {
    var line: [512]u8 = undefined;
    try std.fs.File.stdout().writeAll(try std.fmt.bufPrint(&line, format ++ "\n", values));
}
