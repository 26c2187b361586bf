//! Gives a mail's texts with nothing tidied away, for extracting patches, and says how each may
//! have been altered on its way.

use mail_parser::HeaderName;

use super::mime::{Child, Part, Structure};
use super::{flowed, header, html, line_ends, padding, page};
use crate::raw::RawItem;

/// The text of one part of a mail.
#[derive(Clone, Debug)]
pub struct Verbatim {
    pub text: String,
    pub is_attached: bool,
    pub harm: Alteration,
}

/// The ways in which a text may differ from what its sender wrote.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Alteration {
    /// Pipermail writes ` at ` for `@`, and `?` for what its charset lacks.
    pub is_archived: bool,
    /// The charset was not UTF-8, so the original bytes of non-ASCII characters are uncertain.
    pub is_recoded: bool,
    /// The last line is incomplete.
    pub is_cut_short: bool,
    /// The form that the text came in, if that form does not keep white space.
    pub reshaped_as: Option<&'static str>,
}

impl Verbatim {
    pub fn parts_of(raw: &RawItem) -> Vec<Self> {
        let bytes = padding::strip(raw.bytes.as_slice().into());
        let root = Part::root(&bytes);
        if root.raw_header(header::SAVED_PAGE_MARK).is_some() {
            let reshaped_as = Some("a saved page");
            let harm = Alteration { is_archived: true, reshaped_as, ..Alteration::default() };
            return vec![Self { text: page::decode(&root.text()).body, is_attached: false, harm }];
        }
        // A mail program that has saved an archive's copy adds headers, and keeps the sender's.
        let is_obfuscated = |from: &str| from.contains(" at ") && !from.contains('@');
        let is_archived = root.is_from_pipermail()
            || root.raw_header(HeaderName::From).is_some_and(|from| is_obfuscated(&from))
            || root.raw_header(header::FETCHED_MARK).is_some();
        let is_cut_short = root.raw_header(header::CUT_SHORT_MARK).is_some();
        let harm = Alteration { is_archived, is_cut_short, ..Alteration::default() };
        let mut parts = Vec::new();
        collect_texts(&root, harm, &mut parts);
        parts
    }
}

fn collect_texts(part: &Part<'_>, harm: Alteration, found: &mut Vec<Verbatim>) {
    match part.structure() {
        Structure::Multipart => {
            let (are_alternatives, before) = (part.media_type().1 == "alternative", found.len());
            for child in part.children() {
                if let Child::Part(inner) = child
                    && !(are_alternatives && found.len() > before && inner.media_type().1 == "html")
                {
                    collect_texts(&inner, harm, found);
                }
            }
        }
        Structure::EnclosedMail(mail) => collect_texts(&part.open(&mail), harm, found),
        Structure::Leaf if matches!(part.media_type().0, "image" | "audio" | "video") => {}
        Structure::Leaf => found.push(leaf(part, harm)),
    }
}

fn leaf(part: &Part<'_>, harm: Alteration) -> Verbatim {
    // Pipermail leaves the files that it scrubs as they were sent.
    let is_fetched = part.is_attached() && part.raw_header(header::FETCHED_MARK).is_some();
    let harm = if is_fetched { Alteration::default() } else { harm };
    let written = part.text_keeping_cr();
    let is_recoded = written.as_bytes() != &*part.contents();
    let (text, reshaped_as) = match (part.media_type(), part.flowed_deletes_space()) {
        (("text", "html"), _) => (html::text(&written), Some("HTML")),
        (_, Some(deletes_space)) => (flowed::join(&written, deletes_space), Some("flowed text")),
        _ => (String::from_utf8_lossy(&line_ends::with_lf_ends(written.into())).into(), None),
    };
    let is_attached = part.is_attached() || part.parameter("name").is_some();
    Verbatim { text, is_attached, harm: Alteration { is_recoded, reshaped_as, ..harm } }
}
