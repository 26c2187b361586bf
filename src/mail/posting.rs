//! Tells a list's postings from the other mail that lies in the same folders and mailboxes.

use std::borrow::Cow;

use regex::regex;

use super::{Person, decode_words, header, list};
use crate::raw::RawItem;

/// Why a mail must not be published, whichever way it came.
#[derive(Clone, Copy, Debug, PartialEq, strum::IntoStaticStr)]
pub enum Private {
    #[strum(serialize = "unsent drafts")]
    Draft,
    /// Mailman's reminders and confirmations have passwords.
    #[strum(serialize = "a list server's notices")]
    Notice,
    /// Its links have a subscriber's tokens.
    #[strum(serialize = "sent by listlens")]
    OwnMail,
    #[strum(serialize = "marked as not for archives")]
    NoArchive,
    /// Only the sender's own copy, or a blind one, still has this header.
    #[strum(serialize = "with a Bcc")]
    Bcc,
    #[strum(serialize = "not posted to a list that this archive follows")]
    NoPosting,
}

impl Private {
    /// None for mail that may be published, if the operator has chosen to.
    pub fn of(mail: &RawItem) -> Option<Self> {
        let is_a_servers = |from: &str| {
            regex!(r"(?i-u)(^|<)([\w.-]+-(bounces|request|confirm)|mailman(-owner)?)(\+[!-~]*)?@")
                .is_match(from)
        };
        let is_a_digest = |subject: &str| subject.contains(" Digest, Vol ");
        header::fields(&mail.bytes).find_map(|(name, value)| {
            let is = |wanted: &str| name.eq_ignore_ascii_case(wanted.as_bytes());
            let value = || String::from_utf8_lossy(value.trim_ascii()).to_ascii_lowercase();
            let is_draft = is("X-Mozilla-Draft-Info")
                || is("X-Unsent") && value() == "1"
                || is("X-Gmail-Labels") && value().split(',').any(|it| it.starts_with("draft"));
            if is_draft {
                Some(Self::Draft)
            } else if is("X-List-Administrivia") && value() == "yes"
                || is("From") && is_a_servers(&value())
            {
                let subject = value_of(mail, "Subject").unwrap_or_default();
                (!is_a_digest(&subject)).then_some(Self::Notice)
            } else if is("List-Id") && value().starts_with("listlens <") {
                Some(Self::OwnMail)
            } else if is("X-No-Archive") && value() == "yes" || is("X-Archive") && value() == "no" {
                Some(Self::NoArchive)
            } else {
                (is("Bcc") && !value().is_empty() && marked_by(mail).is_none()).then_some(Self::Bcc)
            }
        })
    }

    /// The same for mail that nobody has chosen, since it was taken as it arrived.
    pub fn of_live(mail: &RawItem, followed: &[String]) -> Option<Self> {
        // A member of a list's digest has only that digest's list.
        let list = || marked_by(mail).or_else(|| mail.list.clone());
        let is_posting = || list().is_some_and(|list| followed.contains(&list));
        Self::of(mail).or_else(|| (!is_posting()).then_some(Self::NoPosting))
    }
}

/// The list whose server has marked `mail`. A subject's prefix shows nothing, since a private reply
/// keeps it.
fn marked_by(mail: &RawItem) -> Option<String> {
    let marked = ["List-Id", "X-BeenThere"].into_iter().find_map(|name| value_of(mail, name));
    let by_sender = || {
        let from = decode_words(&value_of(mail, "From")?);
        list::take_from_sender(&mut Person::parse(&from))
    };
    marked.map_or_else(by_sender, |value| list::from_header(&value))
}

fn value_of<'a>(mail: &'a RawItem, name: &str) -> Option<Cow<'a, str>> {
    let mut fields = header::fields(&mail.bytes);
    let (_, value) = fields.find(|(own, _)| own.eq_ignore_ascii_case(name.as_bytes()))?;
    Some(String::from_utf8_lossy(value))
}

/// `mail` less the headers that tell who received this copy, which the list did not publish.
pub fn as_posted(mail: RawItem) -> RawItem {
    const OF_THE_RECEIVER: [&str; 6] =
        ["Bcc", "Resent-Bcc", "Delivered-To", "X-Original-To", "Envelope-To", "X-Gmail-Labels"];
    let (mut bytes, mut length) = (Vec::with_capacity(mail.bytes.len()), 0);
    for (name, value) in header::fields(&mail.bytes) {
        if !OF_THE_RECEIVER.iter().any(|it| name.eq_ignore_ascii_case(it.as_bytes())) {
            bytes.extend([name, b":", value].concat());
        }
        length += name.len() + 1 + value.len();
    }
    bytes.extend(&mail.bytes[length..]);
    RawItem { bytes, ..mail }
}
