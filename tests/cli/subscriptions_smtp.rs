//! What follows from each thing that an SMTP server may say.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use crate::subscriptions::{comment, subscribe, text_of};
use crate::support::Archive;

#[derive(Default)]
struct Script {
    /// The start of a command, and the reply to it. With an empty reply, the server hangs up.
    fault: Option<(&'static str, &'static str)>,
    received: Vec<String>,
}

/// Two subscribers with a digest due, and a server on loopback.
struct Site {
    archive: Archive,
    script: Arc<Mutex<Script>>,
}

impl Site {
    fn new() -> Self {
        let archive = Archive::of(&[comment("3 5", "First.")]);
        subscribe(&archive, "ada@example.org", &[]);
        subscribe(&archive, "bo@example.org", &[]);
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let settings = format!(
            "smtp_url = 'smtp://user:secret@{}'\nfrom = 'digests@example.org'\n\
             base_url = 'https://lists.example.org'",
            listener.local_addr().unwrap()
        );
        archive.file("archive/listlens.toml", settings);
        let site = Self { archive, script: Arc::default() };
        let script = Arc::clone(&site.script);
        std::thread::spawn(move || {
            listener.incoming().flatten().for_each(|client| _ = converse(&client, &script));
        });
        site
    }

    /// The exit status of `send`, and the mails that the server saw.
    fn send(&self, time: &str, fault: Option<(&'static str, &'static str)>) -> (i32, Vec<String>) {
        self.script.lock().unwrap().fault = fault;
        let output = self.archive.run(&["send", "--as-of", &format!("2026-03-{time}Z")]);
        assert!(!output.stderr.contains("secret"));
        (output.code, std::mem::take(&mut self.script.lock().unwrap().received))
    }

    fn states(&self) -> Vec<serde_json::Value> {
        let listed = self.archive.run(&["subscriptions", "list", "--format", "json"]).json_lines();
        listed.iter().map(|one| one["state"].clone()).collect()
    }
}

fn converse(mut client: &TcpStream, script: &Mutex<Script>) -> std::io::Result<()> {
    let mut lines = BufReader::new(client).lines().map_while(Result::ok);
    client.write_all(b"220 ready\r\n")?;
    while let Some(mut command) = lines.next() {
        if command == "DATA" {
            client.write_all(b"354 go on\r\n")?;
            let mail = lines.by_ref().take_while(|line| line != ".").collect::<Vec<_>>().join("\n");
            script.lock().unwrap().received.push(mail);
            command = ".".to_owned();
        }
        let fault = script.lock().unwrap().fault.filter(|(start, _)| command.starts_with(start));
        let reply = match fault {
            Some((_, "")) => break,
            Some((_, reply)) => reply,
            None if command.starts_with("EHLO") => "250-hello\r\n250 AUTH PLAIN",
            None => "250 fine",
        };
        client.write_all(format!("{reply}\r\n").as_bytes())?;
    }
    Ok(())
}

#[test]
fn a_passing_fault_is_retried_ever_more_slowly() {
    for fault in [("RCPT", "451 4.3.0 Try later"), ("EHLO", "")] {
        let site = Site::new();
        assert_eq!(site.send("03T08:00", Some(fault)), (2, vec![]));
        assert_eq!(site.send("03T08:01", Some(fault)), (2, vec![]));
        assert_eq!(site.states(), ["retrying"; 2]);
        assert_eq!(site.send("03T08:02", None), (0, vec![]));
        assert_eq!(site.send("03T08:03", None).1.len(), 2);
        assert_eq!(site.send("03T09:00", None), (0, vec![]));
    }
}

#[test]
fn a_long_outage_loses_nothing() {
    let site = Site::new();
    site.send("03T08:00", Some(("EHLO", "")));
    site.archive.add(&[comment("3 9", "Second.")]);
    site.send("20T08:00", Some(("EHLO", "")));
    let texts: Vec<_> = site.send("21T08:00", None).1.iter().map(|mail| text_of(mail)).collect();
    let with = |words| texts.iter().filter(|text| text.contains(words)).count();
    assert_eq!((texts.len(), with("First."), with("Second.")), (4, 2, 2));
}

#[test]
fn a_mail_whose_receipt_was_lost_is_sent_again_unchanged() {
    let site = Site::new();
    let (_, taken) = site.send("03T08:00", Some((".", "")));
    assert!(taken[0].contains("Message-ID: <"));
    assert_eq!(site.send("03T09:00", None).1[0], taken[0]);
}

#[test]
fn a_rejected_recipient_is_suspended_until_added_again() {
    let site = Site::new();
    let (code, mails) = site.send("03T08:00", Some(("RCPT TO:<ada", "550 5.1.1 No such user")));
    assert_eq!((code, mails.len()), (2, 1));
    assert!(site.archive.run(&["subscriptions", "list"]).stdout.contains("No such user"));
    site.archive.add(&[comment("3 9", "Second.")]);
    assert_eq!(site.send("04T08:00", None).1.len(), 1);
    assert_eq!(site.states(), ["suspended", "active"]);
    subscribe(&site.archive, "ada@example.org", &[]);
    assert_eq!(site.states(), ["active"; 2]);
}

#[test]
fn the_operators_faults_suspend_nobody() {
    for fault in [
        ("AUTH", "535 5.7.8 Wrong password"),
        ("MAIL", "550 Not your address"),
        ("RCPT", "550 5.7.1 Relaying denied"),
        (".", "554 Looks like spam"),
    ] {
        let site = Site::new();
        assert_eq!(site.send("03T08:00", Some(fault)).0, 2);
        assert_eq!(site.states(), ["retrying"; 2], "{fault:?}");
        assert_eq!(site.send("03T09:00", None).1.len(), 2);
    }
}
