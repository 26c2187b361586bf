//! Ranks the copies of one message, so that the most complete one is parsed.

use crate::text;

/// The line that pipermail puts between the parts of a mail.
pub const NEXT_PART: &str = "-------------- next part --------------\n";

/// The greater value is the better copy. The fields are compared in order.
///
/// Size alone would favour pipermail's copy, which ` at ` for `@` makes longer. Pipermail adds no
/// lines to the first part, so its copy wins on lines only over one that was cut short.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct CopyQuality {
    lines: usize,
    origin: Origin,
    bytes: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    /// A saved page is worst, because it has also lost its place in the thread.
    #[default]
    Page,
    Volume,
    VolumeWithPatches,
    Delivery,
}

impl CopyQuality {
    /// `joined` is how many line breaks were taken out of flowed text.
    pub(super) fn new(body: &str, joined: usize, origin: Origin) -> Self {
        let first_part = match origin {
            Origin::Delivery => body,
            _ if text::split_line(body.trim_start()).0.ends_with(" was scrubbed...") => "",
            _ => text::split_at_line(body, NEXT_PART).0,
        };
        let first_part = first_part.trim();
        let breaks = memchr::memchr_iter(b'\n', first_part.as_bytes()).count();
        let lines = breaks + joined + usize::from(!first_part.is_empty());
        Self { lines, origin, bytes: body.len() }
    }
}
