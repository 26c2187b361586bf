//! Random runs of mail, pauses, edits, refusals, hangs and restarts, against a model of what each
//! subscriber is owed. They play in 2099, so that the site's own clock never sends anything.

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
type Interest = (&'static str, fn(Change) -> bool);

const INTERESTS: [Interest; 6] = [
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
    interest: Interest,
    is_paused: bool,
    /// When its next digest is due, as listed. It moves on when one is made.
    due: Value,
    /// The changes as they stood at its last digest, and those that have had mail since.
    seen: BTreeMap<u32, Change>,
    stirred: BTreeSet<u32>,
    owed: Vec<u32>,
}

impl Reader {
    fn catch_up(&mut self, changes: &BTreeMap<u32, Change>) {
        let (_, finds) = self.interest;
        let is_news = |number: &u32| {
            self.stirred.contains(number) || !self.seen.get(number).is_some_and(|&then| finds(then))
        };
        let news = changes.iter().filter(|&(number, &change)| finds(change) && is_news(number));
        let news: Vec<u32> = news.map(|(&number, _)| number).collect();
        self.owed.extend(news);
        self.skip(changes);
    }

    fn skip(&mut self, changes: &BTreeMap<u32, Change>) {
        (self.seen, self.stirred) = (changes.clone(), BTreeSet::new());
    }
}

struct Run {
    rng: Rng,
    site: Server,
    archive: Archive,
    relay: Arc<Relay>,
    /// Since the start of March.
    hours: u32,
    changes: BTreeMap<u32, Change>,
    readers: Vec<Reader>,
    /// By `Message-ID`, each with whether the sender may not know that it was taken.
    inbox: BTreeMap<String, (String, bool)>,
}

impl Run {
    fn new(seed: u64) -> Self {
        let (mut rng, archive) = (Rng::with_seed(seed), Archive::new());
        let readers = READERS.map(|address| {
            let interest = rng.choice(INTERESTS).unwrap();
            let add = ["subscriptions", "add", "--since", "2099-03-01", "--", address, interest.0];
            archive.run(&add).ok();
            let (due, seen, stirred, owed) = Default::default();
            Reader { interest, is_paused: false, due, seen, stirred, owed }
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
                self.readers[reader].interest = self.rng.choice(INTERESTS).unwrap();
                let query = self.readers[reader].interest.0.replace(' ', "+");
                self.order(reader, &format!("save&q={query}"));
            }
            _ => self.site = self.archive.serve(),
        }
    }

    fn ingest(&mut self) {
        let mails: Vec<String> = (0..self.rng.u8(1..4)).map(|_| self.happen()).collect();
        self.archive.add(&mails);
    }

    /// A landing, a revert or a comment.
    fn happen(&mut self) -> String {
        let when = format!("{} {}", 1 + self.hours / 24, self.hours % 24);
        let standing = self.changes.iter().filter(|(_, one)| !one.is_revert && !one.is_reverted);
        let old = self.rng.choice(Vec::from_iter(standing.map(|(&number, &one)| (number, one))));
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
        self.readers.iter_mut().for_each(|reader| _ = reader.stirred.insert(number));
        mail.replace("Mar 2026", "Mar 2099")
    }

    /// Some hours later, with one of `faults`. A sender that hangs may be killed.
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
        self.order(nth, action);
        self.note_digests();
    }

    fn order(&self, reader: usize, action: &str) {
        let page = own_page(&self.archive, READERS[reader]);
        let order = format!("id={}&action={action}", reader + 1);
        assert_eq!(post(&self.site, &page, &order).status, 303, "{order}");
    }

    /// Lets all go well until nothing is left to send, and compares the inboxes with the model.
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
            reader.owed.sort_unstable();
            assert_eq!(got, reader.owed, "{address}");
        }
        self.readers.iter().map(|reader| reader.owed.len()).sum()
    }
}

/// `MODEL_RUNS` asks for more runs.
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
