//! A thread for each connection, which answers whenever a request's header ends.
const std = @import("std");
const console = @import("console.zig");

const response = "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: 27\r\n" ++
    "Connection: keep-alive\r\n\r\n{\"message\":\"Hello, World!\"}";

fn serve(client: std.net.Stream) void {
    defer client.close();
    var buffer: [4096]u8 = undefined;
    var reader = client.reader(&buffer);
    while (reader.interface().takeDelimiterInclusive('\n')) |line| {
        if (line[0] == '\r') client.writeAll(response) catch return;
    } else |_| {}
}

pub fn main() !void {
    const address = std.net.Address.initIp4(.{ 127, 0, 0, 1 }, try console.number(u16, 1));
    var server = try address.listen(.{ .kernel_backlog = 1024 });
    while (true) {
        const client = try server.accept();
        const thread = try std.Thread.spawn(.{}, serve, .{client.stream});
        thread.detach();
    }
}
