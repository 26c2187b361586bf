//! Writes whole mails: a request to confirm, a welcome, and a digest.

use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use lettre::message::dkim::DkimConfig;
use lettre::message::header::{HeaderName, HeaderValue};
use lettre::message::{Mailbox, Message, MessageBuilder, MultiPart, SinglePart};

use super::{Plan, Recipient, Subscription, Token, dkim};
use crate::digest::{Digest, Footer};
use crate::settings::Settings;
use crate::text;

/// Gmail clips a mail near 100 KB, and the link to leave is at its end.
const MOST_BYTES: usize = 80_000;
pub(super) const HOURS_TO_CONFIRM: i64 = 48;
const TRIAL_SENDER: &str = "listlens <listlens@localhost>";

/// What all mail from one site has in common.
pub struct Letterhead {
    /// None if no site is known to be up, so that a mail can have no link to one.
    pub site: Option<String>,
    pub from: Mailbox,
    dkim: Option<DkimConfig>,
}

impl Letterhead {
    /// `local_site` stands in for `base_url` as long as no mail leaves the machine.
    pub fn new(settings: &Settings, local_site: Option<&str>) -> Result<Self> {
        ensure!(
            settings.smtp_url.is_none() || settings.base_url.is_some() && settings.from.is_some(),
            "smtp_url needs base_url and from to be set too"
        );
        let from = settings.from.as_deref().unwrap_or(TRIAL_SENDER).parse::<Mailbox>().ok();
        let from = from
            .filter(|from| AsRef::<str>::as_ref(&from.email).is_ascii())
            .context("from must be an address, as in LLVM digests <digests@example.org>")?;
        Ok(Self {
            site: settings.base_url.as_deref().or(local_site).map(str::to_owned),
            dkim: dkim::load(settings, from.email.domain())?,
            from,
        })
    }

    /// It has nothing that the form's user typed, who may be a stranger to the recipient.
    pub fn confirmation(&self, to: &Recipient, token: &Token, now: Timestamp) -> Result<Vec<u8>> {
        let site = self.site.as_deref().context("only a site can ask for a confirmation")?;
        let body = format!(
            "Somebody asked for digests of LLVM's commit mail to be sent to this address.\n\
             To see what they asked for, and to confirm it, open this link:\n\n\
             {site}{}\n\n\
             It works for {HOURS_TO_CONFIRM} hours. If it was not you, do nothing, and no digest\n\
             will be sent.\n",
            token.route("/subscribe/confirm")
        );
        let head = self.head(to, "Confirm your subscription", &token.derive("message"), now);
        let list = format!("listlens <confirm.{}>", self.from.email.domain());
        let leave = format!("{site}{}", token.route("/unsubscribe"));
        Ok(self.seal(list_headers(head, list, Some(&leave)).singlepart(SinglePart::plain(body))?))
    }

    /// It brings the link that manages the subscription, whose first digest may be long in coming.
    pub fn welcome(&self, to: &Subscription, request: &Token, now: Timestamp) -> Result<Vec<u8>> {
        let (footer, Plan { query, schedule }) = (self.footer(to), &to.plan);
        let query = if query.is_empty() { "all changes".into() } else { text::inert(query) };
        let body = format!(
            "You will get a digest {schedule}, whenever there is news of:\n\n    {query}\n\n\
             Keep this mail. Its first link needs no password, and also shows\n\
             whether mail to you has failed.\n{}",
            signature(to, footer.as_ref())
        );
        let head = self.head(&to.recipient, "You are subscribed", &request.derive("welcome"), now);
        let head = list_headers(head, self.list(to), footer.as_ref().map(|it| &*it.unsubscribe));
        Ok(self.seal(head.singlepart(SinglePart::plain(body))?))
    }

    /// The digest is shortened until the mail fits.
    pub fn digest(&self, to: &Subscription, mut digest: Digest, now: Timestamp) -> Result<Vec<u8>> {
        let footer = self.footer(to);
        // A mail reader would take `=?` for the start of an encoded word.
        let topic = text::shorten(&digest.query, 60).replace("=?", "= ?");
        let topic = if topic.is_empty() { "Everything" } else { &topic };
        let subject = format!("{topic}: {}", digest.headline());
        // Pausing can start two digests in one second, and an inbox would keep one of them.
        let cursor = to.mark.cursor.map(|cursor| format!(" and {cursor}")).unwrap_or_default();
        let id = to.token.derive(&format!("digest after {}{cursor}", to.mark.time.as_second()));
        let head = self.head(&to.recipient, &subject, &id, now);
        let head = list_headers(head, self.list(to), footer.as_ref().map(|it| &*it.unsubscribe));
        loop {
            let text = digest.to_text(true) + &signature(to, footer.as_ref());
            let parts = MultiPart::alternative()
                .boundary(&id)
                .singlepart(SinglePart::plain(text))
                .singlepart(SinglePart::html(digest.to_html(footer.as_ref())?));
            let message = self.seal(head.clone().multipart(parts)?);
            if message.len() < MOST_BYTES || !digest.shorten() {
                return Ok(message);
            }
        }
    }

    fn footer(&self, to: &Subscription) -> Option<Footer> {
        self.site.as_ref().map(|site| Footer {
            manage: format!("{site}{}", to.subscriber_token.route("/subscriptions")),
            unsubscribe: format!("{site}{}", to.token.route("/unsubscribe")),
        })
    }

    fn list(&self, of: &Subscription) -> String {
        format!("listlens <{}.{}>", of.token.derive("list"), self.from.email.domain())
    }

    fn head(&self, to: &Recipient, subject: &str, id: &str, now: Timestamp) -> MessageBuilder {
        Message::builder()
            .from(self.from.clone())
            .to(to.0.clone().into())
            .subject(format!("[listlens] {subject}"))
            // lettre panics on a date before 1970.
            .date(UNIX_EPOCH + Duration::from_secs(now.as_second().max(0).unsigned_abs()))
            .message_id(Some(format!("<{id}@{}>", self.from.email.domain())))
            .raw_header(header("Auto-Submitted", "auto-generated".to_owned()))
    }

    fn seal(&self, mut message: Message) -> Vec<u8> {
        self.dkim.iter().for_each(|key| message.sign(key));
        message.formatted()
    }
}

fn signature(to: &Subscription, footer: Option<&Footer>) -> String {
    match footer {
        Some(Footer { manage, unsubscribe }) => {
            format!("\n-- \nEdit or pause: {manage}\nUnsubscribe: {unsubscribe}\n")
        }
        None => format!("\n-- \nTo end this: listlens subscriptions remove {}\n", to.id),
    }
}

fn list_headers(mut head: MessageBuilder, list: String, leave: Option<&str>) -> MessageBuilder {
    head = head.raw_header(header("List-Id", list));
    let Some(leave) = leave else { return head };
    head = head.raw_header(header("List-Unsubscribe", format!("<{leave}>")));
    // RFC 8058 allows one click only over HTTPS.
    if !leave.starts_with("https://") {
        return head;
    }
    head.raw_header(header("List-Unsubscribe-Post", "List-Unsubscribe=One-Click".to_owned()))
}

fn header(name: &'static str, value: String) -> HeaderValue {
    HeaderValue::new(HeaderName::new_from_ascii_str(name), value)
}
