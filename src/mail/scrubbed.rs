//! Finds the patches that pipermail has scrubbed from a mail, and puts them back.
//!
//! Pipermail replaces an attachment by a stub with a link. Once `sync` has fetched the patches, the
//! mail is stored a second time, with each patch as a MIME part.

use lettre::message::Body;
use lettre::message::header::ContentTransferEncoding;
use regex::regex;

use super::mime::Part;
use super::{Message, NEXT_PART, header};
use crate::raw::RawItem;
use crate::text;

/// What pipermail left in place of a patch.
#[derive(Debug, PartialEq)]
pub struct Stub {
    pub name: String,
    /// The patch's path below its list's folder. The host that the stub names is never used.
    pub path: String,
}

/// The patches that `message` has a stub for, and not the file.
pub fn unfetched(message: &Message) -> Vec<Stub> {
    // Without a `Message-ID`, a fuller copy would count as another message.
    if message.header_id.is_none() {
        return Vec::new();
    }
    let parts = message.body.split(NEXT_PART).skip(1);
    let mut stubs = Vec::from_iter(parts.filter_map(stub));
    stubs.retain(|stub| message.attachments.iter().all(|known| known.name != stub.name));
    stubs
}

fn stub(part: &str) -> Option<Stub> {
    const OPENINGS: [&str; 2] = [
        "A non-text attachment was scrubbed...",
        "An embedded and charset-unspecified text was scrubbed...",
    ];
    let (opening, fields) = text::split_line(part);
    OPENINGS.contains(&opening.trim_end()).then_some(())?;
    let field = |name| fields.lines().take(5).find_map(|line| line.strip_prefix(name));
    let link = regex!(r"(?im-u)^url ?: <?[!-~]+/(attachments/[0-9]{8}/\w+/[\w-]+\.\w+)>? ?$");
    let path = link.captures(fields)?[1].to_owned();
    let is_kept = |c: &char| c.is_ascii_alphanumeric() || "._+-".contains(*c);
    let written = text::head(field("Name: ").unwrap_or_default(), 200).chars();
    let name = String::from_iter(written.map(|c| Some(c).filter(is_kept).unwrap_or('_')));
    if [".patch", ".diff"].iter().any(|ending| name.ends_with(ending)) {
        return Some(Stub { name, path });
    }
    let is_patch = matches!(field("Type: ").map(str::trim), Some("text/x-patch" | "text/x-diff"));
    is_patch.then(|| Stub { name: name + ".patch", path })
}

/// A copy of `mail` with `files` attached. None unless `mail` came from pipermail.
pub fn restore(mail: &RawItem, files: &[(Stub, Vec<u8>)]) -> Option<RawItem> {
    if !Part::root(&mail.bytes).is_from_pipermail() {
        return None;
    }
    let (head, body) = header::split(&mail.bytes);
    let mut hasher = blake3::Hasher::new();
    files.iter().fold(hasher.update(body), |hasher, (_, file)| hasher.update(file));
    let boundary = &hasher.finalize().to_hex()[..32];
    let opening = format!(
        "MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=\"{boundary}\"\n{}: yes\n\n\
         --{boundary}\nContent-Type: text/plain; charset=utf-8\n\n",
        header::FETCHED_MARK
    );
    let mut bytes = [head, opening.as_bytes(), body].concat();
    for (Stub { name, path }, file) in files {
        let part = format!(
            "\n--{boundary}\nContent-Type: text/x-patch; charset=utf-8\n\
             Content-Disposition: attachment; filename=\"{name}\"\n\
             Content-Transfer-Encoding: base64\n{}: {path}\n\n",
            header::FETCHED_MARK
        );
        bytes.extend(part.bytes());
        // Base64 keeps the patch's line ends as they are, through an export too.
        let encoded =
            Body::new_with_encoding(file.clone(), ContentTransferEncoding::Base64).ok()?;
        bytes.extend(encoded.into_vec().into_iter().filter(|&byte| byte != b'\r'));
    }
    bytes.extend(format!("\n--{boundary}--\n").bytes());
    Some(RawItem { bytes, list: mail.list.clone(), delivered: mail.delivered })
}
