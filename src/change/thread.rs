//! Threads plain mail by `In-Reply-To` and `References`, or else by its subject.

use foldhash::{HashMap, HashSet};
use jiff::SignedDuration;

use super::{ChangeId, id};
use crate::mail::MessageId;
use crate::record::{CommitId, Kind, Record};

/// How long after a mail its subject is still taken to mean that mail.
const SUBJECT_LIFE: SignedDuration = SignedDuration::from_hours(30 * 24);

/// Gives plain mail the change that its thread answers, or else a change for the thread itself.
/// `commit_in_subject` finds the record that a reply's subject names.
pub(super) fn place(
    records: &[Record],
    homes: &mut [Option<ChangeId>],
    commit_in_subject: impl Fn(&Record) -> Option<usize>,
) {
    let mail: Vec<(usize, &Record)> =
        records.iter().enumerate().filter(|(_, record)| record.kind == Kind::Message).collect();
    if mail.is_empty() {
        return;
    }
    let mut generated = HashMap::<&str, Vec<usize>>::default();
    for (index, record) in
        records.iter().enumerate().filter(|(_, record)| record.kind != Kind::Message)
    {
        header_ids(record).for_each(|id| generated.entry(id).or_default().push(index));
    }
    let answered = |reply: &Record| {
        let carried = reply.ancestors.iter().rev().find_map(|id| generated.get(id.as_str()));
        // A push carries several commits, and its subject names the first.
        let is_in_subject = |&&at: &&usize| {
            records[at]
                .commit
                .as_ref()
                .and_then(CommitId::sha)
                .is_some_and(|sha| reply.title.contains(&sha.as_str()[..6]))
        };
        let parent = carried
            .and_then(|carried| carried.iter().find(is_in_subject).or(carried.first()).copied());
        let parent = parent.or_else(|| commit_in_subject(reply));
        parent.and_then(|at| homes[at].clone()).or_else(|| id::review(reply))
    };
    let anchors: Vec<Option<ChangeId>> = mail.iter().map(|(_, reply)| answered(reply)).collect();

    let mut threads = Threads::default();
    let mut latest = HashMap::<&str, &Record>::default();
    let members: Vec<Option<usize>> = mail
        .iter()
        .zip(&anchors)
        .map(|((_, reply), anchor)| {
            let namesake = latest.insert(&reply.title, reply);
            let guessed = namesake.filter(|earlier| anchor.is_none() && may_answer(reply, earlier));
            threads.add(
                guessed.and_then(|parent| chain(parent).last()).into_iter().chain(chain(reply)),
            )
        })
        .collect();
    let mut thread_homes = threads.roots();
    for (member, anchor) in members.iter().zip(&anchors).rev() {
        if let (Some(member), Some(anchor)) = (member, anchor) {
            thread_homes.insert(threads.find(*member), anchor.clone());
        }
    }
    for (((index, reply), member), anchor) in mail.into_iter().zip(members).zip(anchors) {
        let of_thread = member.and_then(|member| thread_homes.get(&threads.find(member)).cloned());
        homes[index] = Some(anchor.or(of_thread).unwrap_or(ChangeId::Thread(reply.message())));
    }
}

/// Whether `reply` can be taken to answer the last mail before it that had the same subject.
fn may_answer(reply: &Record, earlier: &Record) -> bool {
    let shares_a_list = earlier.lists.is_empty()
        || reply.lists.is_empty()
        || reply.lists.iter().any(|list| earlier.lists.contains(list));
    let pause = reply.date.zip(earlier.date).map(|(now, then)| now.duration_since(then));
    reply.lacks_parent && shares_a_list && pause.is_some_and(|pause| pause <= SUBJECT_LIFE)
}

/// The ids from the root of a mail's thread down to the mail itself.
fn chain(record: &Record) -> impl Iterator<Item = &str> {
    record.ancestors.iter().map(String::as_str).chain(header_ids(record))
}

fn header_ids(record: &Record) -> impl Iterator<Item = &str> {
    record.sources.iter().filter_map(|source| source.header_id.as_deref())
}

/// Union-find over message ids, including those of mail that never arrived. Loops do no harm.
#[derive(Default)]
struct Threads<'a> {
    numbers: HashMap<&'a str, usize>,
    leaders: Vec<usize>,
    replies: HashSet<&'a str>,
}

impl<'a> Threads<'a> {
    /// Joins a chain of ids, root first, and returns a member of its thread.
    fn add(&mut self, chain: impl Iterator<Item = &'a str>) -> Option<usize> {
        let mut first = None;
        for id in chain {
            let number = *self.numbers.entry(id).or_insert(self.leaders.len());
            if number == self.leaders.len() {
                self.leaders.push(number);
            }
            if let Some(first) = first {
                self.replies.insert(id);
                let (leader, other) = (self.find(first), self.find(number));
                self.leaders[other] = leader;
            }
            first.get_or_insert(number);
        }
        first
    }

    fn find(&mut self, mut member: usize) -> usize {
        while self.leaders[member] != member {
            self.leaders[member] = self.leaders[self.leaders[member]];
            member = self.leaders[member];
        }
        member
    }

    /// For each leader, the change named after the least id that answers nothing.
    fn roots(&mut self) -> HashMap<usize, ChangeId> {
        let mut ids: Vec<_> = self
            .numbers
            .iter()
            .map(|(&id, &number)| (self.replies.contains(id), id, number))
            .collect();
        ids.sort_unstable();
        let mut roots = HashMap::default();
        for (_, id, number) in ids {
            roots
                .entry(self.find(number))
                .or_insert_with(|| ChangeId::Thread(MessageId::of(&[id])));
        }
        roots
    }
}
