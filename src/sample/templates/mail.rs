//! Writes a mail with the headers and the footer that a mailing list gives it.

use std::fmt::Write as _;

use jiff::Timestamp;
use memchr::memmem;

use super::{MAIN, RFC_2822, encoded, pacific, sha};

/// A GitHub account.
#[derive(Clone)]
pub struct Person {
    pub login: String,
    /// Empty for a bot, whose mail the lists deliver without a name.
    pub name: String,
}

impl Person {
    pub fn new(login: &str, name: &str) -> Self {
        Self { login: login.to_owned(), name: name.to_owned() }
    }

    pub(super) fn bot(login: &str) -> Self {
        Self::new(login, "")
    }

    pub(super) fn address(&self) -> String {
        format!("{}@example.org", self.login)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum List {
    Llvm,
    All,
    Branch,
}

impl List {
    pub(super) fn of_branch(branch: &str) -> Self {
        if branch == MAIN { Self::Llvm } else { Self::Branch }
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Llvm => "llvm-commits",
            Self::All => "all-commits",
            Self::Branch => "llvm-branch-commits",
        }
    }
}

/// One mail, as a subscriber receives it.
#[derive(Clone)]
pub struct Mail {
    pub time: Timestamp,
    pub(super) list: List,
    pub(super) sender: String,
    pub(super) subject: String,
    pub(super) id: String,
    pub(super) parent: Option<String>,
    pub(super) body: String,
}

impl Mail {
    pub(super) fn new(
        time: Timestamp,
        list: List,
        sender: &Person,
        subject: String,
        body: String,
    ) -> Self {
        let relay = sha([&*format!("{time} {}", body.len()), &sender.login, &subject]);
        Self {
            time,
            list,
            sender: sender.name.clone(),
            subject,
            id: format!("{}.{}@mx.example.org", &relay[..8], &relay[8..24]),
            parent: None,
            body,
        }
    }

    /// A mail that a person wrote to llvm-commits by hand.
    pub fn letter(time: Timestamp, by: &Person, subject: &str, text: &str) -> Self {
        Self::new(time, List::Llvm, by, subject.to_owned(), format!("{text}\n"))
    }

    /// An answer to this mail, written by hand.
    pub fn reply(&self, time: Timestamp, by: &Person, text: &str) -> Self {
        let subject = format!("Re: {}", self.subject.trim_start_matches("Re: "));
        Self {
            parent: Some(self.id.clone()),
            ..Self::new(time, self.list, by, subject, format!("{text}\n"))
        }
    }

    /// Appends this mail to an mboxrd stream.
    pub fn append_to(&self, mbox: &mut String) {
        let Self { subject, id, body, .. } = self;
        let list = self.list.name();
        let address = format!("{list}@lists.llvm.org");
        let from = encoded(format!("{} via {list}", self.sender).trim_start());
        put!(
            mbox,
            "From {list}-bounces@lists.llvm.org {}\nDate: {}\nFrom: {from} <{address}>\n\
             To: {address}\nSubject: ",
            self.time.strftime("%a %b %e %H:%M:%S %Y"),
            pacific(self.time, RFC_2822),
        );
        if self.list != List::Llvm {
            put!(mbox, "[{list}] ");
        }
        put!(mbox, "{subject}\nMessage-ID: <{id}>\n");
        if let Some(parent) = &self.parent {
            put!(mbox, "In-Reply-To: <{parent}>\n");
        }
        put!(
            mbox,
            "X-BeenThere: {address}\nPrecedence: list\nList-Id: <{list}.lists.llvm.org>\n\
             MIME-Version: 1.0\nContent-Type: text/plain; charset=\"utf-8\"\n\
             Content-Transfer-Encoding: 8bit\n\n"
        );

        let mut copied = 0;
        for at in memmem::find_iter(body.as_bytes(), "From ") {
            let before = body[..at].trim_end_matches('>');
            if before.is_empty() || before.ends_with('\n') {
                put!(mbox, "{}>", &body[copied..at]);
                copied = at;
            }
        }
        put!(
            mbox,
            "{}{:_<47}\n{list} mailing list\n{address}\n\
             https://lists.llvm.org/cgi-bin/mailman/listinfo/{list}\n\n",
            &body[copied..],
            "",
        );
    }
}
