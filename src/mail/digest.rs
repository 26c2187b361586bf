//! Splits a MIME digest into its member mails, and refuses mail that nests too deeply to be read.

use super::mime::{Child, Part, Structure};
use super::{InputError, Message, header, line_ends};
use crate::raw::RawItem;

/// How many digests may lie one inside another. Each level is a copy in memory.
const MAX_NESTED_DIGESTS: usize = 8;

/// Returns `mail`, followed by the members of any digest in it, which inherit its list.
///
/// The digest itself is dropped unless a person wrote something in it.
pub fn members(mail: RawItem) -> Result<Vec<RawItem>, InputError> {
    let mut mails = Vec::new();
    split_digest(mail, 0, &mut mails).map(|()| mails)
}

fn split_digest(mail: RawItem, level: usize, mails: &mut Vec<RawItem>) -> Result<(), InputError> {
    let mut members = Vec::new();
    if level > MAX_NESTED_DIGESTS {
        return Err(InputError::TooDeep);
    } else if may_have_parts(&mail.bytes) {
        find_members(&Part::root(&mail.bytes), &mut Some(&mut members))?;
    }
    if members.is_empty() {
        mails.push(mail);
        return Ok(());
    }
    let digest = Message::decode(&mail);
    if has_text_from_a_person(&digest) {
        mails.push(mail);
    }
    for bytes in members {
        let member = RawItem { bytes, list: digest.list.clone(), delivered: None };
        split_digest(member, level + 1, mails)?;
    }
    Ok(())
}

fn may_have_parts(mail: &[u8]) -> bool {
    let (head, _) = header::split(mail);
    let is_before = |slash: usize, word: &[u8]| {
        head[slash.saturating_sub(word.len())..slash].eq_ignore_ascii_case(word)
    };
    memchr::memchr_iter(b'/', head)
        .any(|at| is_before(at, b"multipart") || is_before(at, b"message"))
}

/// If `members` is None, this only checks the depth.
fn find_members(
    part: &Part<'_>,
    members: &mut Option<&mut Vec<Vec<u8>>>,
) -> Result<(), InputError> {
    match (part.structure(), &mut *members) {
        _ if part.is_too_deep() => return Err(InputError::TooDeep),
        (Structure::Multipart, _) => {
            for child in part.children() {
                if let Child::Part(part) = child {
                    find_members(&part, members)?;
                }
            }
        }
        (Structure::EnclosedMail(mail), Some(members)) if part.is_digest_member(&mail) => {
            members.push(line_ends::end_in_one_newline(line_ends::with_lf_ends(mail.into_owned())));
        }
        (Structure::EnclosedMail(mail), _) => find_members(&part.open(&mail), &mut None)?,
        (Structure::Leaf, _) => {}
    }
    Ok(())
}

/// A list server's digest has only instructions and a table of contents beside its members.
fn has_text_from_a_person(digest: &Message) -> bool {
    let address = digest.sender.address.as_deref().unwrap_or_default();
    let is_numbered =
        digest.subject.split_once(' ').is_some_and(|(_, rest)| rest.starts_with("Digest, Vol "));
    let is_from_list_server = address.contains("-request@") || is_numbered && !digest.says_re;
    let is_blank =
        digest.subject.is_empty() && digest.body.is_empty() && digest.attachments.is_empty();
    !(is_from_list_server || is_blank)
}
