//! Threads plain mail by `In-Reply-To` and `References`, or else by its subject.

use foldhash::{HashMap, HashSet};
use jiff::SignedDuration;

use crate::change::ChangeId;
use crate::mail::MessageId;
use crate::record::{CommitId, Kind, Record};
use crate::sorted;

/// A reply that lacks `In-Reply-To` is matched by subject only to mail of the last 30 days.
const SUBJECT_WINDOW: SignedDuration = SignedDuration::from_hours(30 * 24);

/// Fills in `ids` for plain mail: the change that its thread answers, or else a new change for the
/// thread. `commit_in_subject` gives the index of the commit that a reply's subject names.
pub fn assign(
    records: &[Record],
    ids: &mut [Option<ChangeId>],
    commit_in_subject: impl Fn(&Record) -> Option<usize>,
) {
    let of_kind =
        |is_mail| (0..).zip(records).filter(move |it| (it.1.kind == Kind::Message) == is_mail);
    if of_kind(true).next().is_none() {
        return;
    }
    let mut generated = HashMap::<&str, Vec<usize>>::default();
    for (index, record) in of_kind(false) {
        record.header_ids().for_each(|id| generated.entry(id).or_default().push(index));
    }
    let answered_change = |reply: &Record| {
        let parents = reply.ancestors.iter().rev().find_map(|id| generated.get(id.as_str()));
        // The mail of one push has several commits, and its subject names only the first.
        let is_in_subject = |&&index: &&usize| {
            let sha = records[index].commit.as_ref().and_then(CommitId::sha);
            sha.is_some_and(|sha| reply.title.contains(&sha.as_str()[..6]))
        };
        let parent = parents.and_then(|all| all.iter().find(is_in_subject).or(all.first()));
        let parent = parent.copied().or_else(|| commit_in_subject(reply));
        parent.and_then(|index| ids[index].clone()).or_else(|| ChangeId::of_review(reply))
    };

    let (mut threads, mut mails) = (Threads::default(), Vec::new());
    let mut latest_by_subject = HashMap::<&str, &Record>::default();
    for (index, mail) in of_kind(true) {
        let answered = answered_change(mail);
        let previous = latest_by_subject.insert(&mail.title, mail);
        let guessed_parent = previous.filter(|it| answered.is_none() && may_answer(mail, it));
        let guessed_id = guessed_parent.and_then(|parent| id_path(parent).last());
        mails.push((index, threads.add(guessed_id.into_iter().chain(id_path(mail))), answered));
    }
    // A thread belongs to the change that is answered first in it.
    let mut by_leader = threads.change_ids();
    for (_, member, answered) in mails.iter().rev() {
        by_leader.extend(member.map(|it| threads.leader(it)).zip(answered.clone()));
    }
    for (index, member, answered) in mails {
        let of_thread = member.and_then(|it| by_leader.get(&threads.leader(it)).cloned());
        let alone = ChangeId::Thread(records[index].message());
        ids[index] = Some(answered.or(of_thread).unwrap_or(alone));
    }
}

/// Whether `reply` can be taken to answer the last mail before it that had the same subject.
fn may_answer(reply: &Record, earlier: &Record) -> bool {
    let shares_a_list = earlier.lists.is_empty()
        || reply.lists.is_empty()
        || reply.lists.iter().any(|list| earlier.lists.contains(list));
    let pause = reply.date.zip(earlier.date).map(|(now, then)| now.duration_since(then));
    reply.lacks_parent && shares_a_list && pause.is_some_and(|pause| pause <= SUBJECT_WINDOW)
}

/// The ids from the root of a mail's thread down to the mail itself.
fn id_path(record: &Record) -> impl Iterator<Item = &str> {
    record.ancestors.iter().map(String::as_str).chain(record.header_ids())
}

/// Union-find over message ids, including those of mail that never arrived. Loops do no harm.
#[derive(Default)]
struct Threads<'a> {
    numbers: HashMap<&'a str, usize>,
    leaders: Vec<usize>,
    /// The ids that have a parent, and so cannot be the root of their thread.
    replies: HashSet<&'a str>,
}

impl<'a> Threads<'a> {
    /// Puts a path of ids, root first, into one thread, and returns a member of that thread.
    fn add(&mut self, path: impl Iterator<Item = &'a str>) -> Option<usize> {
        let mut first = None;
        for id in path {
            let number = *self.numbers.entry(id).or_insert(self.leaders.len());
            if number == self.leaders.len() {
                self.leaders.push(number);
            }
            if let Some(first) = first {
                self.replies.insert(id);
                let (leader, other) = (self.leader(first), self.leader(number));
                self.leaders[other] = leader;
            }
            first.get_or_insert(number);
        }
        first
    }

    fn leader(&mut self, mut member: usize) -> usize {
        while self.leaders[member] != member {
            self.leaders[member] = self.leaders[self.leaders[member]];
            member = self.leaders[member];
        }
        member
    }

    /// The id of each leader's thread: a hash of the least `Message-ID` that has no parent.
    fn change_ids(&mut self) -> HashMap<usize, ChangeId> {
        let ids = self.numbers.iter().map(|(&id, &number)| (self.replies.contains(id), id, number));
        let mut by_leader = HashMap::default();
        for (_, id, number) in sorted::in_order(ids.collect()) {
            let change_id = || ChangeId::Thread(MessageId::of(&[id]));
            by_leader.entry(self.leader(number)).or_insert_with(change_id);
        }
        by_leader
    }
}
