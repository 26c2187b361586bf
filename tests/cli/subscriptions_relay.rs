//! An SMTP server on loopback that can be told to refuse, stall or hang up.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::thread;
use std::time::Duration;

use crate::support::Archive;

/// The start of a command, and the reply to give it. The end of a mail's text counts as the command
/// `.<recipient>`.
pub type Fault = (&'static str, &'static str);
/// A fault that closes the connection. At the end of a mail, that mail is still accepted.
pub const HANG_UP: &str = "hang up";
/// A fault that delays the reply until the fault is lifted. The command then succeeds.
pub const STALL: &str = "stall";

#[derive(Default)]
pub struct State {
    fault: Option<Fault>,
    pub is_stalling: bool,
    pub taken: Vec<String>,
}

#[derive(Default)]
pub struct Relay {
    state: Mutex<State>,
    changed: Condvar,
}

impl Relay {
    /// Starts a server, and writes the settings that make `archive` send to it.
    pub fn serving(archive: &Archive) -> Arc<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let settings = format!(
            "smtp_url = 'smtp://user:secret@{}'\nfrom = 'digests@example.org'\n\
             base_url = 'https://lists.example.org'",
            listener.local_addr().unwrap()
        );
        archive.file("archive/listlens.toml", settings);
        let relay = Arc::<Self>::default();
        let shared = Arc::clone(&relay);
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let relay = Arc::clone(&shared);
                thread::spawn(move || relay.serve_client(&client));
            }
        });
        relay
    }

    pub fn set(&self, fault: Option<Fault>) {
        let mut state = self.state();
        (state.fault, state.is_stalling) = (fault, false);
        self.changed.notify_all();
    }

    /// The mail that the server has accepted since the last call.
    pub fn collect(&self) -> Vec<String> {
        std::mem::take(&mut self.state().taken)
    }

    #[track_caller]
    pub fn wait_until(&self, mut holds: impl FnMut(&State) -> bool) {
        let is_over = (0..6000).any(|_| {
            thread::sleep(Duration::from_millis(10));
            holds(&self.state())
        });
        assert!(is_over, "it never came about");
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    fn serve_client(&self, mut client: &TcpStream) -> io::Result<()> {
        let mut lines = BufReader::new(client).lines().map_while(Result::ok);
        let mut recipient = String::new();
        client.write_all(b"220 ready\r\n")?;
        while let Some(mut command) = lines.next() {
            let mut mail = None;
            if let Some(named) = command.strip_prefix("RCPT TO:") {
                named.clone_into(&mut recipient);
            } else if command == "DATA" {
                client.write_all(b"354 go on\r\n")?;
                let mut ended = false;
                let body = lines.by_ref().take_while(|line| {
                    ended = line == ".";
                    !ended
                });
                mail = Some(body.collect::<Vec<_>>().join("\n")).filter(|_| ended);
                command = format!(".{recipient}");
            }
            let Some(reply) = self.reply(&command, mail) else { break };
            client.write_all(format!("{reply}\r\n").as_bytes())?;
        }
        Ok(())
    }

    fn reply(&self, command: &str, mail: Option<String>) -> Option<&'static str> {
        let mut state = self.state();
        let fault = state.fault.filter(|(start, _)| command.starts_with(start));
        match fault {
            None | Some((_, HANG_UP | STALL)) => state.taken.extend(mail),
            Some((_, refusal)) => return Some(refusal),
        }
        if let Some((_, STALL)) = fault {
            state.is_stalling = true;
            drop(self.changed.wait_while(state, |state| state.fault == fault));
        }
        let reply =
            if command.starts_with("EHLO") { "250-hello\r\n250 AUTH PLAIN" } else { "250 ok" };
        Some(reply).filter(|_| !matches!(fault, Some((_, HANG_UP))))
    }
}
