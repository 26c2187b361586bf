//! Composes the three kinds of outgoing mail, with their headers and DKIM signature: a request to
//! confirm, a welcome, and a digest.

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

/// Gmail clips a mail near 100 KB, which would hide the unsubscribe link at its end.
const MAX_BYTES: usize = 80_000;
pub(super) const HOURS_TO_CONFIRM: i64 = 48;
const DEFAULT_SENDER: &str = "listlens <listlens@localhost>";

/// The settings that all outgoing mail shares.
pub struct Composer {
    /// The base of links to the web site. Without a known site, mail has no such links.
    pub site: Option<String>,
    pub from: Mailbox,
    dkim: Option<DkimConfig>,
}

impl Composer {
    /// `local_site` is used for links if `base_url` is not set, which is allowed only while mail
    /// goes to a local Maildir.
    pub fn new(settings: &Settings, local_site: Option<&str>) -> Result<Self> {
        ensure!(
            settings.smtp_url.is_none() || settings.base_url.is_some() && settings.from.is_some(),
            "smtp_url needs base_url and from to be set too"
        );
        let from = settings.from.as_deref().unwrap_or(DEFAULT_SENDER).parse().ok();
        let from = from.filter(|from: &Mailbox| AsRef::<str>::as_ref(&from.email).is_ascii());
        let from =
            from.context("from must be an address, as in LLVM digests <digests@example.org>")?;
        Ok(Self {
            site: settings.base_url.as_deref().or(local_site).map(str::to_owned),
            dkim: dkim::load(settings, from.email.domain())?,
            from,
        })
    }

    /// The mail that asks to confirm a sign-up. It quotes nothing from the form, since anyone can
    /// enter a stranger's address there.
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
        let headers = self.headers(to, "Confirm your subscription", &token.derive("message"), now);
        let unsubscribe = format!("{site}{}", token.route("/unsubscribe"));
        let headers = self.with_list(headers, "confirm", Some(&unsubscribe));
        Ok(self.sign(headers.singlepart(SinglePart::plain(body))?))
    }

    /// The mail that follows a confirmation. It carries the link to manage the subscription, since
    /// the first digest may not come for a long time.
    pub fn welcome(&self, to: &Subscription, request: &Token, now: Timestamp) -> Result<Vec<u8>> {
        let (footer, Plan { query, schedule }) = (self.footer(to), &to.plan);
        let query = if query.is_empty() { "all changes".into() } else { text::inert(query) };
        let body = format!(
            "You will get a digest {schedule}, whenever there is news of:\n\n    {query}\n\n\
             Keep this mail. Its first link needs no password, and also shows\n\
             whether mail to you has failed.\n{}",
            signature(to, footer.as_ref())
        );
        let headers =
            self.headers(&to.recipient, "You are subscribed", &request.derive("welcome"), now);
        let unsubscribe = footer.as_ref().map(|it| &*it.unsubscribe);
        let headers = self.with_list(headers, &to.token.derive("list"), unsubscribe);
        Ok(self.sign(headers.singlepart(SinglePart::plain(body))?))
    }

    /// The mail of a digest, which is shortened until the mail is under [`MAX_BYTES`].
    pub fn digest(&self, to: &Subscription, mut digest: Digest, now: Timestamp) -> Result<Vec<u8>> {
        let footer = self.footer(to);
        // A mail reader would take `=?` for the start of an encoded word.
        let topic = text::shorten(&digest.query, 60).replace("=?", "= ?");
        let topic = if topic.is_empty() { "Everything" } else { &topic };
        let subject = format!("{topic}: {}", digest.headline());
        // The cursor is part of the Message-ID, since pausing can start two digests in one second
        // and an inbox would drop the second as a duplicate.
        let start = to.checkpoint.time.as_second();
        let cursor = to.checkpoint.cursor.map(|cursor| format!(" and {cursor}"));
        let id = to.token.derive(&format!("digest after {start}{}", cursor.unwrap_or_default()));
        let headers = self.headers(&to.recipient, &subject, &id, now);
        let unsubscribe = footer.as_ref().map(|it| &*it.unsubscribe);
        let headers = self.with_list(headers, &to.token.derive("list"), unsubscribe);
        loop {
            let text = digest.to_text(true) + &signature(to, footer.as_ref());
            let parts = MultiPart::alternative()
                .boundary(&id)
                .singlepart(SinglePart::plain(text))
                .singlepart(SinglePart::html(digest.to_html(footer.as_ref())?));
            let message = self.sign(headers.clone().multipart(parts)?);
            if message.len() < MAX_BYTES || !digest.shorten() {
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

    fn headers(&self, to: &Recipient, subject: &str, id: &str, now: Timestamp) -> MessageBuilder {
        Message::builder()
            .from(self.from.clone())
            .to(to.0.clone().into())
            .subject(format!("[listlens] {subject}"))
            // lettre panics on a date before 1970.
            .date(UNIX_EPOCH + Duration::from_secs(now.as_second().max(0).unsigned_abs()))
            .message_id(Some(format!("<{id}@{}>", self.from.email.domain())))
            .raw_header(header("Auto-Submitted", "auto-generated".to_owned()))
    }

    /// Adds the headers that name a mailing list, and say how to leave it.
    fn with_list(&self, mail: MessageBuilder, list: &str, leave: Option<&str>) -> MessageBuilder {
        let id = format!("listlens <{list}.{}>", self.from.email.domain());
        let mail = mail.raw_header(header("List-Id", id));
        let Some(url) = leave else { return mail };
        let mail = mail.raw_header(header("List-Unsubscribe", format!("<{url}>")));
        // RFC 8058 allows one click only over HTTPS.
        if !url.starts_with("https://") {
            return mail;
        }
        mail.raw_header(header("List-Unsubscribe-Post", "List-Unsubscribe=One-Click".to_owned()))
    }

    fn sign(&self, mut message: Message) -> Vec<u8> {
        self.dkim.iter().for_each(|key| message.sign(key));
        message.formatted()
    }
}

fn signature(to: &Subscription, footer: Option<&Footer>) -> String {
    let Some(Footer { manage, unsubscribe }) = footer else {
        return format!("\n-- \nTo end this: listlens subscriptions remove {}\n", to.id);
    };
    format!("\n-- \nEdit or pause: {manage}\nUnsubscribe: {unsubscribe}\n")
}

fn header(name: &'static str, value: String) -> HeaderValue {
    HeaderValue::new(HeaderName::new_from_ascii_str(name), value)
}
