//! Tells a list's postings from the private mail that lies in the same folders and mailboxes.

use std::borrow::Cow;

use regex::regex;

use super::{Person, decode_words, header, list};
use crate::raw::RawItem;

/// Why a mail must not be published.
#[derive(Clone, Copy, Debug, PartialEq, strum::IntoStaticStr)]
pub enum Private {
    #[strum(serialize = "unsent drafts")]
    Draft,
    /// Mailman's reminders and confirmations have passwords.
    #[strum(serialize = "a list server's notices")]
    Notice,
    /// A digest from listlens has its subscriber's secret tokens in its links.
    #[strum(serialize = "sent by listlens")]
    OwnMail,
    #[strum(serialize = "marked as not for archives")]
    NoArchive,
    /// Only the sender's own copy, or a blind one, still has this header.
    #[strum(serialize = "with a Bcc")]
    Bcc,
    #[strum(serialize = "not posted to a list that this archive follows")]
    NotAPosting,
}

impl Private {
    /// Checks a mail that the operator chose to ingest. None if it may be published.
    pub fn of(mail: &RawItem) -> Option<Self> {
        let is_list_server = |from: &str| {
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
                || is("From") && is_list_server(&value())
            {
                let subject = header_value(mail, "Subject").unwrap_or_default();
                (!is_a_digest(&subject)).then_some(Self::Notice)
            } else if is("List-Id") && value().starts_with("listlens <") {
                Some(Self::OwnMail)
            } else if is("X-No-Archive") && value() == "yes" || is("X-Archive") && value() == "no" {
                Some(Self::NoArchive)
            } else {
                (is("Bcc") && !value().is_empty() && list_in_headers(mail).is_none())
                    .then_some(Self::Bcc)
            }
        })
    }

    /// Checks a mail that was taken as it arrived, with nobody choosing it. Such mail must also be
    /// a posting of one of the `followed` lists.
    pub fn of_live(mail: &RawItem, followed: &[String]) -> Option<Self> {
        // A member of a list's digest has only that digest's list.
        let list = || list_in_headers(mail).or_else(|| mail.list.clone());
        let is_posting = || list().is_some_and(|list| followed.contains(&list));
        Self::of(mail).or_else(|| (!is_posting()).then_some(Self::NotAPosting))
    }
}

/// The list whose server put its headers on `mail`. A subject's prefix proves nothing, since a
/// private reply keeps it.
fn list_in_headers(mail: &RawItem) -> Option<String> {
    let marked = ["List-Id", "X-BeenThere"].into_iter().find_map(|name| header_value(mail, name));
    let by_sender = || {
        let from = decode_words(&header_value(mail, "From")?);
        list::take_from_sender(&mut Person::parse(&from))
    };
    marked.map_or_else(by_sender, |value| list::from_header(&value))
}

fn header_value<'a>(mail: &'a RawItem, name: &str) -> Option<Cow<'a, str>> {
    let mut fields = header::fields(&mail.bytes);
    let (_, value) = fields.find(|(own, _)| own.eq_ignore_ascii_case(name.as_bytes()))?;
    Some(String::from_utf8_lossy(value))
}

/// `mail` without the headers that name the receiver of this copy, which the list did not publish.
pub fn as_posted(mail: RawItem) -> RawItem {
    const RECEIVER_HEADERS: [&str; 6] =
        ["Bcc", "Resent-Bcc", "Delivered-To", "X-Original-To", "Envelope-To", "X-Gmail-Labels"];
    let (mut bytes, mut length) = (Vec::with_capacity(mail.bytes.len()), 0);
    for (name, value) in header::fields(&mail.bytes) {
        if !RECEIVER_HEADERS.iter().any(|it| name.eq_ignore_ascii_case(it.as_bytes())) {
            bytes.extend([name, b":", value].concat());
        }
        length += name.len() + 1 + value.len();
    }
    bytes.extend(&mail.bytes[length..]);
    RawItem { bytes, ..mail }
}
