//! Which of a message's copies tells the most.

use crate::text;

const NEXT_PART: &str = "-------------- next part --------------\n";

/// The greater is the better copy.
///
/// Length alone would favour pipermail's, which its damage makes longer. That damage adds no line
/// to the first part, so an archive's copy wins only over one that was cut short.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct CopyQuality {
    lines: usize,
    origin: Origin,
    bytes: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    /// It has lost its place in its thread as well.
    #[default]
    Page,
    Volume,
    VolumeWithPatches,
    Delivery,
}

impl CopyQuality {
    /// `joined` is how many line breaks were taken out of flowed text.
    pub(super) fn new(body: &str, joined: usize, origin: Origin) -> Self {
        let own = match origin {
            Origin::Delivery => body,
            _ if text::split_line(body.trim_start()).0.ends_with(" was scrubbed...") => "",
            _ => &body[..text::lines_starting(body, NEXT_PART).next().unwrap_or(body.len())],
        };
        let own = own.trim();
        let breaks = memchr::memchr_iter(b'\n', own.as_bytes()).count();
        Self { lines: breaks + joined + usize::from(!own.is_empty()), origin, bytes: body.len() }
    }
}
