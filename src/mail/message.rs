//! A decoded mail, and how its id is computed.

use foldhash::HashSet;
use jiff::Timestamp;

use super::{Attachment, CopyQuality, MessageId, Person};

#[derive(Clone, Debug, Default)]
pub struct Message {
    pub id: MessageId,
    /// The id that the first release gave it, if the store has kept one. Decoding leaves this
    /// empty.
    pub former_id: Option<MessageId>,
    /// The `Message-ID` header, without its angle brackets.
    pub header_id: Option<String>,
    /// The ids of the thread above this mail, root first.
    pub ancestors: Vec<String>,
    pub date: Option<Timestamp>,
    /// The sender's own date, even where `date` is a server's because the sender's clock was wrong.
    pub(super) written_date: Option<Timestamp>,
    pub list: Option<String>,
    pub sender: Person,
    pub is_via_phabricator: bool,
    /// Without `Re:` and the list's prefix.
    pub subject: String,
    /// Whether the subject began with `Re:` or the like.
    pub says_re: bool,
    pub is_automatic_reply: bool,
    /// Without the list's footer.
    pub body: String,
    pub attachments: Vec<Attachment>,
    /// Whether this is a saved web page that shows only a name in brackets for its sender.
    pub is_saved_page: bool,
    pub quality: CopyQuality,
}

impl Message {
    /// Hashes the `Message-ID` with the date, since some mailers use a `Message-ID` twice. A mail
    /// that has none is identified by its content.
    pub(super) fn compute_id(&self) -> MessageId {
        let date = self.date.map(|date| date.as_second().to_string()).unwrap_or_default();
        if let Some(header_id) = &self.header_id {
            return MessageId::of(&[header_id, &date]);
        }
        let sender = self.sender.handle().unwrap_or_default();
        let mut content = vec![sender, &self.subject, &date, self.body.trim()];
        content.extend(self.attachments.iter().map(|attachment| &*attachment.text));
        MessageId::of(&content)
    }

    /// Whether one of `ids` belongs to a copy of this message, even one whose date has another
    /// zone.
    pub fn is_among(&self, ids: &HashSet<MessageId>) -> bool {
        let by_header = self.header_id.iter().flat_map(|header_id| {
            let in_other_zones = self.written_date.into_iter().flat_map(seconds_in_every_zone);
            let dated = in_other_zones.map(|at| MessageId::of(&[header_id, &at.to_string()]));
            dated.chain([MessageId::of_any_date(header_id)])
        });
        let mut own = [self.id].into_iter().chain(by_header);
        !ids.is_empty() && own.any(|id| ids.contains(&id))
    }
}

/// The Unix times that `date` would have with any other zone, since archives drop zones.
fn seconds_in_every_zone(date: Timestamp) -> impl Iterator<Item = i64> {
    const QUARTER_HOURS: i64 = 14 * 4;
    (-QUARTER_HOURS..=QUARTER_HOURS).map(move |quarters| date.as_second() + quarters * 15 * 60)
}
