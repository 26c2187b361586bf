//! Finds the name of a mail's list, and removes what the list server added to the sender, the
//! subject and the body.

use super::Person;
use crate::{project, text};

/// Whether `word` is named like one of LLVM's lists, and so is not a tag such as `[llvm]`.
pub fn is_list_name(word: &str) -> bool {
    let word = word.to_ascii_lowercase();
    project::is_named_like_a_list(&word)
        && word.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-' || b == b'_')
}

/// The list in a `List-Id` or `X-BeenThere` header.
pub fn from_header(value: &str) -> Option<String> {
    let id = value.rsplit('<').next()?;
    let name = text::field(id.split(['.', '@', '>']).next()?).to_lowercase();
    (!name.is_empty()).then_some(name)
}

/// Turns `Name via list <list@host>` into `Name`, and returns the list. The address is dropped,
/// because it is the list's and not the person's.
pub fn take_from_sender(sender: &mut Person) -> Option<String> {
    let name = format!(" {}", sender.name.as_deref().unwrap_or_default());
    let local = sender.address.as_deref().and_then(|address| address.split('@').next());
    let is_own_address = |list: &str| local.is_some_and(|local| local.eq_ignore_ascii_case(list));
    let (name, list) = match name.rsplit_once(" via ") {
        Some((name, list)) if is_list_name(list) || is_own_address(list) => (name, list),
        _ => (name.as_str(), local.filter(|local| is_list_name(local))?),
    };
    let list = list.to_lowercase();
    *sender = Person::with_name(name.strip_suffix(" via Phabricator").unwrap_or(name));
    Some(list)
}

/// Does what [`take_from_sender`] does, for Google Groups' `'Name' via Title` and Sympa's `Name
/// (via list Mailing List)`.
pub fn take_from_group_sender(sender: &mut Person) -> Option<String> {
    let written = sender.name.as_deref()?;
    let google = || written.strip_prefix('\'')?.rsplit_once("' via ");
    let sympa = || written.strip_suffix(" Mailing List)")?.rsplit_once(" (");
    let (name, _) = google().or_else(|| sympa().filter(|(_, list)| list.contains("via ")))?;
    let list = sender.address.as_deref().and_then(from_header);
    *sender = Person::with_name(name.trim_matches('"'));
    list
}

/// Removes the address that the list server sends all its mail from, which identifies nobody.
pub fn drop_relay(sender: &mut Person) {
    // Pipermail repeats the address as the name of a sender who has none.
    let is_relay = |written: &mut String| {
        written.replacen(" at ", "@", 1).eq_ignore_ascii_case(project::RELAY_ADDRESS)
    };
    sender.address.take_if(is_relay);
    sender.name.take_if(is_relay);
}

/// What mail clients put before a reply's subject, in the languages that have their own word.
pub const REPLY_PREFIXES: &[&str] =
    &["re:", "re :", "aw:", "antw:", "sv:", "odp:", "回复:", "回复：", "答复:"];

/// A subject without `Re:` and list prefixes.
pub struct StrippedSubject<'a> {
    pub text: &'a str,
    pub list: Option<String>,
    pub is_reply: bool,
}

pub fn strip_subject<'a>(
    subject: &'a str,
    known_list: Option<&str>,
    reply_prefixes: &[&str],
) -> StrippedSubject<'a> {
    let mut stripped = StrippedSubject { text: subject, list: None, is_reply: false };
    let is_known = |list: &str| known_list.is_some_and(|known| known.eq_ignore_ascii_case(list));
    loop {
        let rest = stripped.text.trim_start();
        let prefix = rest.strip_prefix('[').and_then(|rest| rest.split_once(']'));
        let reply = reply_prefixes.iter().find_map(|it| text::strip_prefix_any_case(rest, it));
        if let Some(rest) = reply {
            (stripped.text, stripped.is_reply) = (rest, true);
        } else if let Some((list, rest)) = prefix
            && (is_list_name(list) || is_known(list))
        {
            stripped.list.get_or_insert_with(|| list.to_lowercase());
            stripped.text = rest;
        } else {
            return StrippedSubject { text: rest, ..stripped };
        }
    }
}

/// The body without Mailman's four-line footers.
pub fn strip_footers(mut body: &str) -> &str {
    loop {
        body = body.trim_end();
        let mut lines = body.rsplitn(5, '\n');
        match (lines.next(), lines.next(), lines.next(), lines.next()) {
            (Some(url), Some(_address), Some(name), Some(rule))
                if url.contains("/listinfo/")
                    && name.trim_end().ends_with(" mailing list")
                    && (rule.trim_end() == "--" || rule.starts_with("__________")) =>
            {
                body = lines.next().unwrap_or_default();
            }
            _ => return body,
        }
    }
}
