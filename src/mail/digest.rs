//! Takes MIME digests apart, and refuses mail that nests too deeply to be read.

use super::mime::{Part, Piece, Shape};
use super::{InputError, Message, header, line_ends};
use crate::raw::RawItem;

/// How many digests may lie one inside another. Each level is a copy in memory.
const MOST_LEVELS: usize = 8;

/// A mail, and the members of any digest in it, which inherit its list.
///
/// A digest that has no words of a person's own gives only its members.
pub fn members(mail: RawItem) -> Result<Vec<RawItem>, InputError> {
    let mut mails = Vec::new();
    take_apart(mail, 0, &mut mails).map(|()| mails)
}

fn take_apart(mail: RawItem, level: usize, mails: &mut Vec<RawItem>) -> Result<(), InputError> {
    let mut members = Vec::new();
    if level > MOST_LEVELS {
        return Err(InputError::TooDeep);
    } else if may_have_parts(&mail.bytes) {
        find_members(&Part::root(&mail.bytes), &mut Some(&mut members))?;
    }
    if members.is_empty() {
        mails.push(mail);
        return Ok(());
    }
    let cover = Message::decode(&mail);
    if has_own_words(&cover) {
        mails.push(mail);
    }
    members.into_iter().try_for_each(|bytes| {
        take_apart(RawItem { bytes, list: cover.list.clone(), delivered: None }, level + 1, mails)
    })
}

fn may_have_parts(mail: &[u8]) -> bool {
    let (head, _) = header::split(mail);
    let has = |word: &[u8]| head.windows(word.len()).any(|found| found.eq_ignore_ascii_case(word));
    has(b"multipart/") || has(b"message/")
}

/// With no `members` to add to, it only checks the depth.
fn find_members(
    part: &Part<'_>,
    members: &mut Option<&mut Vec<Vec<u8>>>,
) -> Result<(), InputError> {
    match (part.shape(), &mut *members) {
        _ if part.is_too_deep() => return Err(InputError::TooDeep),
        (Shape::Multipart, _) => {
            for piece in part.pieces() {
                if let Piece::Part(part) = piece {
                    find_members(&part, members)?;
                }
            }
        }
        (Shape::Enclosure(mail), Some(members)) if part.is_a_member(&mail) => {
            members.push(line_ends::end_in_one_newline(line_ends::with_lf_ends(mail.into_owned())));
        }
        (Shape::Enclosure(mail), _) => find_members(&part.open(&mail), &mut None)?,
        (Shape::Leaf, _) => {}
    }
    Ok(())
}

/// A list server's own text is instructions and a table of contents.
fn has_own_words(cover: &Message) -> bool {
    let address = cover.sender.address.as_deref().unwrap_or_default();
    let is_numbered =
        cover.subject.split_once(' ').is_some_and(|(_, rest)| rest.starts_with("Digest, Vol "));
    let is_a_lists = address.contains("-request@") || is_numbered && !cover.says_re;
    let is_blank =
        cover.subject.is_empty() && cover.body.is_empty() && cover.attachments.is_empty();
    !(is_a_lists || is_blank)
}
