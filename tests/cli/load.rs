//! Clients that hold connections, and downloads.

use std::io::{ErrorKind, Read};
use std::net::TcpStream;

use crate::support::{Archive, mail};

#[test]
fn idle_connections_make_way_for_a_new_one() {
    let archive = Archive::of(&[mail::note(1, "Oil")]);
    let server = archive.serve();
    let connect = |_| TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
    let held = Vec::from_iter((0..530).map(connect));
    assert_eq!(server.get("/?q=oil").status, 200);
    let is_closed = |mut stream: &TcpStream| {
        stream.set_nonblocking(true).unwrap();
        !stream.read(&mut [0]).is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
    };
    assert!(is_closed(&held[0]) && !is_closed(&held[529]));
}

#[test]
fn a_download_of_many_pieces_is_streamed_whole() {
    let text = "The lever squeaks again.\n".repeat(2000);
    let archive = Archive::of(&Vec::from_iter((0..12).map(|nth| mail::note(nth, &text))));
    let download = archive.serve().get("/search.mbox?q=lever");
    assert_eq!(download.header("transfer-encoding"), "chunked");
    assert!(download.body == archive.run(&["search", "lever", "--format", "mbox"]).stdout);
    assert_eq!(download.body.matches("squeaks").count(), 12 * 2000);
}
