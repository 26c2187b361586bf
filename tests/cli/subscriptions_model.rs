//! Compares random sequences of mail, pauses, edits, refusals, hangs and restarts with a model of
//! what each subscriber should get. They are set in 2099, so the server's clock never sends mail.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Stdio;
use std::sync::Arc;

use fastrand::Rng;
use mail_parser::MessageParser;
use serde_json::Value;

use crate::subscriptions::{entries, landing, own_page, revert};
use crate::subscriptions_relay::{Fault, HANG_UP, Relay, STALL};
use crate::subscriptions_web::post;
use crate::support::mail::Pr;
use crate::support::{Archive, Server};

const STEPS: usize = 50;
const READERS: [&str; 3] = ["ada@example.org", "bo@example.org", "cy@example.org"];
const REFUSALS: [Fault; 7] = [
    ("EHLO", HANG_UP),
    ("MAIL", "451 4.3.0 Try later"),
    ("RCPT", "550 5.4.5 Daily sending quota exceeded"),
    ("RCPT TO:<bo", "550 5.2.2 Mailbox full"),
    ("RCPT TO:<ada", "421 4.7.0 Closing"),
    (".<cy", "554 5.7.1 Looks like spam"),
    (".", HANG_UP),
];
const HANGS: [Fault; 3] = [("EHLO", STALL), ("RCPT", STALL), (".", STALL)];

/// A query, and whether it finds a change.
type ModelQuery = (&'static str, fn(Change) -> bool);

const QUERIES: [ModelQuery; 6] = [
    ("", |_| true),
    ("path:lld", |change| change.is_in_lld),
    ("is:reverted", |change| change.is_reverted),
    ("path:lld date:yesterday", |change| change.is_in_lld),
    ("path:lld OR is:reverted", |change| change.is_in_lld || change.is_reverted),
    ("-path:lld -is:reverted", |change| !change.is_in_lld && !change.is_reverted),
];

#[derive(Clone, Copy)]
struct Change {
    is_in_lld: bool,
    is_revert: bool,
    is_reverted: bool,
}

struct Reader {
    interest: ModelQuery,
    is_paused: bool,
    /// When the next digest is due, according to `subscriptions list`.
    due: Value,
    /// The changes as they stood at its last digest, and those that have had mail since.
    seen: BTreeMap<u32, Change>,
    with_new_mail: BTreeSet<u32>,
    expected: Vec<u32>,
}

impl Reader {
    fn catch_up(&mut self, changes: &BTreeMap<u32, Change>) {
        let (_, finds) = self.interest;
        let is_news = |number: &u32| {
            self.with_new_mail.contains(number)
                || !self.seen.get(number).is_some_and(|&then| finds(then))
        };
        let news = changes.iter().filter(|&(number, &change)| finds(change) && is_news(number));
        let news: Vec<u32> = news.map(|(&number, _)| number).collect();
        self.expected.extend(news);
        self.skip(changes);
    }

    fn skip(&mut self, changes: &BTreeMap<u32, Change>) {
        (self.seen, self.with_new_mail) = (changes.clone(), BTreeSet::new());
    }
}

struct Run {
    rng: Rng,
    site: Server,
    archive: Archive,
    relay: Arc<Relay>,
    /// The hours since the start of March.
    hours: u32,
    changes: BTreeMap<u32, Change>,
    readers: Vec<Reader>,
    /// The mail received, by `Message-ID`, each with whether its acknowledgement may have been
    /// lost.
    inbox: BTreeMap<String, (String, bool)>,
}

impl Run {
    fn new(seed: u64) -> Self {
        let (mut rng, archive) = (Rng::with_seed(seed), Archive::new());
        let readers = READERS.map(|address| {
            let interest = rng.choice(QUERIES).unwrap();
            let add = ["subscriptions", "add", "--since", "2099-03-01", "--", address, interest.0];
            archive.run(&add).ok();
            let (due, seen, with_new_mail, expected) = Default::default();
            Reader { interest, is_paused: false, due, seen, with_new_mail, expected }
        });
        let (relay, (changes, inbox)) = (Relay::serving(&archive), Default::default());
        let site = archive.serve();
        let mut run =
            Self { rng, site, archive, relay, hours: 0, changes, readers: readers.into(), inbox };
        run.note_digests();
        run
    }

    fn step(&mut self) {
        let (reader, roll) = (self.rng.usize(..READERS.len()), self.rng.u8(..20));
        match roll {
            0..7 => self.ingest(),
            7..10 => self.send(None),
            10..13 => self.send(Some(&REFUSALS)),
            13..15 => self.send(Some(&HANGS)),
            15..18 => self.pause_or_resume(reader),
            18 => {
                self.readers[reader].interest = self.rng.choice(QUERIES).unwrap();
                let query = self.readers[reader].interest.0.replace(' ', "+");
                self.submit(reader, &format!("save&q={query}"));
            }
            _ => self.site = self.archive.serve(),
        }
    }

    fn ingest(&mut self) {
        let mails: Vec<String> = (0..self.rng.u8(1..4)).map(|_| self.random_mail()).collect();
        self.archive.add(&mails);
    }

    /// Makes the mail of a random landing, revert or comment.
    fn random_mail(&mut self) -> String {
        let when = format!("{} {}", 1 + self.hours / 24, self.hours % 24);
        let revertible = self.changes.iter().filter(|(_, one)| !one.is_revert && !one.is_reverted);
        let old = self.rng.choice(Vec::from_iter(revertible.map(|(&number, &one)| (number, one))));
        let mut number = 101 + self.changes.len() as u32;
        let path = |is_in_lld| if is_in_lld { "lld/A.cpp" } else { "llvm/A.cpp" };
        let mail = match (old, self.rng.u8(..4)) {
            (Some((undone, change)), 0) => {
                self.changes.insert(undone, Change { is_reverted: true, ..change });
                self.changes.insert(number, Change { is_revert: true, ..change });
                revert(&when, number, undone, path(change.is_in_lld))
            }
            (Some((old, _)), 1) => {
                number = old;
                let words = format!("Remark {}.", self.rng.u32(..));
                Pr(number, &format!("Change {number}")).comment(&when, "bfenwick", &words)
            }
            _ => {
                let is_in_lld = self.rng.bool();
                let change = Change { is_in_lld, is_revert: false, is_reverted: false };
                self.changes.insert(number, change);
                landing(&when, number, path(is_in_lld))
            }
        };
        self.readers.iter_mut().for_each(|reader| _ = reader.with_new_mail.insert(number));
        mail.replace("Mar 2026", "Mar 2099")
    }

    /// Runs `send` some hours later, with one of `faults`. A sender that hangs may be killed.
    fn send(&mut self, faults: Option<&[Fault]>) {
        self.hours += self.rng.u32(2..26);
        let fault = faults.and_then(|faults| self.rng.choice(faults).copied());
        self.relay.set(fault);
        let time = format!("2099-03-{:02}T{:02}:00Z", 1 + self.hours / 24, self.hours % 24);
        let mut command = self.archive.command(&["send", "--as-of", &time]);
        let mut sender = command.stderr(Stdio::null()).spawn().unwrap();
        self.relay.wait_until(|relay| relay.is_stalling || sender.try_wait().unwrap().is_some());
        let is_killed = sender.try_wait().unwrap().is_none() && self.rng.bool();
        if is_killed {
            sender.kill().unwrap();
            sender.wait().unwrap();
        }
        self.relay.set(None);
        let status = sender.wait().unwrap();
        assert!(fault.is_some() || status.success());
        self.receive(is_killed || fault == Some((".", HANG_UP)));
        for reader in self.note_digests() {
            self.readers[reader].catch_up(&self.changes);
        }
    }

    fn receive(&mut self, is_receipt_lost: bool) {
        for mail in self.relay.collect() {
            let id = MessageParser::new().parse(&mail).unwrap().message_id().unwrap().to_owned();
            let earlier = self.inbox.insert(id, (mail.clone(), is_receipt_lost));
            assert!(earlier.is_none_or(|earlier| earlier == (mail, true)), "a needless repeat");
        }
    }

    /// The readers whose next digest is due at another time than before.
    fn note_digests(&mut self) -> Vec<usize> {
        let listed = self.archive.run(&["subscriptions", "list", "--format", "json"]).json_lines();
        let has_moved = |&reader: &usize| {
            let due = &listed[reader]["next"];
            std::mem::replace(&mut self.readers[reader].due, due.clone()) != *due
        };
        (0..READERS.len()).filter(has_moved).collect()
    }

    fn pause_or_resume(&mut self, nth: usize) {
        let reader = &mut self.readers[nth];
        reader.is_paused ^= true;
        let action = if reader.is_paused {
            reader.catch_up(&self.changes);
            "pause"
        } else {
            reader.skip(&self.changes);
            "resume"
        };
        self.submit(nth, action);
        self.note_digests();
    }

    fn submit(&self, reader: usize, action: &str) {
        let page = own_page(&self.archive, READERS[reader]);
        let submit = format!("id={}&action={action}", reader + 1);
        assert_eq!(post(&self.site, &page, &submit).status, 303, "{submit}");
    }

    /// Sends without faults until the outbox is empty, and compares the inboxes with the model.
    fn finish(mut self) -> usize {
        let paused = (0..READERS.len()).filter(|&nth| self.readers[nth].is_paused);
        Vec::from_iter(paused).into_iter().for_each(|nth| self.pause_or_resume(nth));
        self.hours += 24;
        self.send(None);
        for (reader, address) in self.readers.iter_mut().zip(READERS) {
            // This adds nothing, unless a digest that was due has not been made.
            reader.catch_up(&self.changes);
            let own = self.inbox.values().filter(|(mail, _)| mail.contains(address));
            let mut got: Vec<u32> = own.flat_map(|(mail, _)| entries(mail)).collect();
            got.sort_unstable();
            reader.expected.sort_unstable();
            assert_eq!(got, reader.expected, "{address}");
        }
        self.readers.iter().map(|reader| reader.expected.len()).sum()
    }
}

/// Set the environment variable `MODEL_RUNS` for more runs.
#[test]
fn each_matching_change_reaches_each_subscriber_once() {
    let runs = std::env::var("MODEL_RUNS").map_or(4, |runs| runs.parse().unwrap());
    for seed in 0..runs {
        println!("seed {seed}");
        let mut run = Run::new(seed);
        // The month must not run out.
        (0..STEPS).for_each(|_| {
            if run.hours < 27 * 24 {
                run.step()
            }
        });
        assert!(run.finish() > 0);
    }
}
