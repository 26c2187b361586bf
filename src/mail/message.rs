//! A raw mail, decoded.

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
    /// Its date before a server's clock set that right. Its id goes by this.
    pub(super) written_date: Option<Timestamp>,
    pub list: Option<String>,
    pub sender: Person,
    pub is_via_phabricator: bool,
    /// Without `Re:` and the list's prefix.
    pub subject: String,
    pub says_re: bool,
    pub is_automatic_reply: bool,
    /// Without the list's footer.
    pub body: String,
    pub attachments: Vec<Attachment>,
    /// Whether it is text from a page that shows no more of its sender than a name in brackets.
    pub is_saved_page: bool,
    pub quality: CopyQuality,
}

impl Message {
    /// The date is part of it, since some mailers use a `Message-ID` twice.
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

    /// Whether one of `ids` is that of a copy of it, however that copy was dated.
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

/// What `date` becomes if its zone is dropped, or if it had lost one.
fn seconds_in_every_zone(date: Timestamp) -> impl Iterator<Item = i64> {
    const QUARTER_HOURS: i64 = 14 * 4;
    (-QUARTER_HOURS..=QUARTER_HOURS).map(move |quarters| date.as_second() + quarters * 15 * 60)
}
