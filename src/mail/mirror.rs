//! Skips the duplicate pages in a downloaded copy of a pipermail site.
//!
//! Such a site has each message twice: in a volume, and on a page of its own. The two may get
//! different ids, since a page has the server's zone where the mail may have none, and old pages
//! lack the `Message-ID`. So a page is taken only if its volume clearly lacks it, as a nightly
//! `.gz` lacks the last day's mail.

use std::path::Path;

use foldhash::{HashMap, HashSet};
use mail_parser::HeaderName;

use super::mime::Part;
use super::walk::Input;
use super::{Message, MessageId};
use crate::raw::RawItem;
use crate::text;

pub struct Mirror<'a> {
    /// For each folder of pages, the `Message-ID`s in its volume. None until that volume is read.
    volumes: HashMap<&'a Path, Option<HashSet<MessageId>>>,
}

impl<'a> Mirror<'a> {
    pub fn new(inputs: &'a [Input]) -> Self {
        Self { volumes: inputs.iter().filter_map(folder_of_page).map(|at| (at, None)).collect() }
    }

    /// Whether `mail` is the page of a message that was read from a volume. `walk` gives a volume
    /// before its pages.
    pub fn repeats(&mut self, input: &Input, mail: &RawItem) -> bool {
        if self.volumes.is_empty() {
            return false;
        }
        if input.is_volume() {
            let folder = input.path.with_extension("").with_extension("");
            if let Some(ids) = self.volumes.get_mut(folder.as_path()) {
                let root = Part::root(&mail.bytes);
                let id = root.header(HeaderName::MessageId).as_text();
                ids.get_or_insert_default().extend(id.map(MessageId::of_any_date));
            }
            return false;
        }
        let read = folder_of_page(input).and_then(|folder| self.volumes.get(folder)?.as_ref());
        read.is_some_and(|ids| {
            let id = Message::decode(mail).header_id;
            id.is_none_or(|id| ids.contains(&MessageId::of_any_date(&id)))
        })
    }
}

fn folder_of_page(input: &Input) -> Option<&Path> {
    let number = input.path.file_name()?.to_str()?.strip_suffix(".html")?;
    text::number::<u64>(number).and(input.path.parent())
}
