//! A thread for each connection, which answers whenever a request's header ends.
use std::io::{self, BufRead, BufReader, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};

const RESPONSE: &[u8] = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n\
    Content-Length: 27\r\nConnection: keep-alive\r\n\r\n{\"message\":\"Hello, World!\"}";

fn serve(mut client: &TcpStream) -> io::Result<()> {
    for line in BufReader::new(client).lines() {
        if line?.is_empty() {
            client.write_all(RESPONSE)?;
        }
    }
    Ok(())
}

fn main() -> io::Result<()> {
    let port: u16 = std::env::args().nth(1).unwrap().parse().unwrap();
    for client in TcpListener::bind((Ipv4Addr::LOCALHOST, port))?.incoming() {
        let client = client?;
        std::thread::spawn(move || serve(&client));
    }
    Ok(())
}
