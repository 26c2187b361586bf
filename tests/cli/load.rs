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

/// The niceness of each thread of a process that has `name`.
#[cfg(target_os = "linux")]
fn niceness(process: &std::process::Child, name: &str) -> Vec<i32> {
    let threads = std::fs::read_dir(format!("/proc/{}/task", process.id())).unwrap();
    let stats = threads.flat_map(|it| std::fs::read_to_string(it?.path().join("stat")));
    let of_thread = |stat: String| {
        stat.split_once(&format!("({name}) "))?.1.split(' ').nth(16)?.parse::<i32>().ok()
    };
    stats.filter_map(of_thread).collect()
}

#[test]
#[cfg(target_os = "linux")]
fn upkeep_gives_way_to_a_site_and_to_nothing_else() {
    use std::io::Write;
    use std::process::Stdio;

    let archive = Archive::of(&[mail::note(1, "Oil")]);
    let of_ingest = || {
        let mut command = archive.command(&["ingest", "-"]);
        let mut ingest = command.stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        // That is more than a pipe holds, so the command has started when it is written.
        let mail = crate::support::mbox(&[mail::note(2, &"The lever squeaks.\n".repeat(10_000))]);
        ingest.stdin.as_mut().unwrap().write_all(mail.as_bytes()).unwrap();
        let niceness = niceness(&ingest, "listlens")[0];
        assert!(ingest.wait().unwrap().success());
        niceness
    };
    let usual = rustix::process::getpriority_process(None).unwrap();
    let lowered = (usual + 10).min(19);
    assert_eq!(of_ingest(), usual);

    let maildir = archive.dir().with_file_name("mail");
    archive.file("mail/cur/3:2,S", mail::plain("llvm-commits", "Ada Moss", "2 9", "Grease", "Hi"));
    let serve = ["serve", "--listen", "127.0.0.1:0", "--watch", maildir.to_str().unwrap()];
    let server = crate::support::Server::start(archive.command(&serve));
    assert_eq!(of_ingest(), lowered);
    crate::live::await_total(&server, 3);
    assert_eq!(niceness(&server.process, "watch").iter().min(), Some(&lowered));
    assert_eq!(niceness(&server.process, "tokio-rt-worker").iter().max(), Some(&usual));

    drop(server);
    assert_eq!(of_ingest(), usual);
}
