//! Hands mail to the operator's SMTP server.
//!
//! It gives the commands one by one, since lettre's transport does not say which of them failed,
//! and only a reply to `RCPT` can be the recipient's fault.

use std::net::IpAddr;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use lettre::Address;
use lettre::transport::smtp::authentication::{Credentials, DEFAULT_MECHANISMS};
use lettre::transport::smtp::client::{SmtpConnection, TlsParameters};
use lettre::transport::smtp::extension::ClientId;
use lettre::transport::smtp::{Error, commands};
use percent_encoding::percent_decode_str;

use super::outbox::{Outgoing, Undelivered};
use crate::text::{self, regex};

const PATIENCE: Duration = Duration::from_secs(60);
/// Servers limit the mails of one connection, commonly to 100.
const MAILS_PER_CONNECTION: usize = 50;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Security {
    Tls,
    StartTls,
    None,
}

pub struct Server {
    host: String,
    port: u16,
    security: Security,
    login: Option<Credentials>,
}

/// A connection that is made when it is first needed, and again after any failure.
pub struct Session<'a> {
    server: &'a Server,
    sender: &'a Address,
    connection: Option<(SmtpConnection, usize)>,
}

impl Server {
    /// No error quotes the URL, which may hold a password.
    pub fn parse(url: &str) -> Result<Self> {
        let form = regex!(
            r"(?x)^ smtp(?<s>s)?:// (?:(?<user>[^:/]+):(?<password>.*)@)?
              (?<host>[\w.-]+|\[[[:xdigit:]:]+\]) (?::(?<port>\d+))? /?
              (?:\?tls=(?<tls>required|none))? $"
        );
        let parts = form.captures(url).context(
            "smtp_url must look like smtps://USER:PASSWORD@HOST or smtp://USER:PASSWORD@HOST:587",
        )?;
        let part = |name| parts.name(name).map(|found| found.as_str());
        let host = parts["host"].trim_matches(['[', ']']).to_owned();
        let is_local = host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
        let (security, usual_port) = match (part("s"), part("tls")) {
            (Some(_), _) => (Security::Tls, 465),
            (None, Some("none")) => (Security::None, 25),
            (None, None) if is_local => (Security::None, 25),
            (None, _) => (Security::StartTls, 587),
        };
        let decoded = |name| Some(percent_decode_str(part(name)?).decode_utf8_lossy().into_owned());
        let login = decoded("user").zip(decoded("password")).map(Credentials::from);
        ensure!(
            login.is_none() || security != Security::None || is_local,
            "smtp_url would send its password unencrypted; take out tls=none"
        );
        let port = part("port").map_or(Ok(usual_port), str::parse);
        Ok(Self { host, port: port.context("smtp_url has no valid port")?, security, login })
    }

    pub fn session<'a>(&'a self, sender: &'a Address) -> Session<'a> {
        Session { server: self, sender, connection: None }
    }

    fn connect(&self, own_domain: &str) -> Result<SmtpConnection, Error> {
        let hello = ClientId::Domain(own_domain.to_owned());
        let tls = || TlsParameters::new(self.host.clone());
        let wrapper = (self.security == Security::Tls).then(tls).transpose()?;
        let place = (&*self.host, self.port);
        let mut connection =
            SmtpConnection::connect(place, Some(PATIENCE), &hello, wrapper.as_ref(), None)?;
        if self.security == Security::StartTls {
            connection.starttls(&tls()?, &hello)?;
        }
        if let Some(login) = &self.login {
            connection.auth(DEFAULT_MECHANISMS, login)?;
        }
        Ok(connection)
    }
}

impl Session<'_> {
    pub fn deliver(&mut self, mail: &Outgoing) -> Result<(), Undelivered> {
        let (mut connection, sent) = match self.connection.take() {
            Some(open) => open,
            None => (self.server.connect(self.sender.domain()).map_err(outage)?, 0),
        };
        let result = self.transact(&mut connection, mail);
        match result {
            Ok(()) if sent + 1 < MAILS_PER_CONNECTION => {
                self.connection = Some((connection, sent + 1));
            }
            // A goodbye to a silent server would be waited out too.
            Err(Undelivered::Outage(_)) => {}
            _ => connection.abort(),
        }
        result
    }

    fn transact(&self, server: &mut SmtpConnection, mail: &Outgoing) -> Result<(), Undelivered> {
        server
            .command(commands::Mail::new(Some(self.sender.clone()), Vec::new()))
            .map_err(outage)?;
        let recipient = commands::Rcpt::new(mail.recipient.0.clone(), Vec::new());
        server.command(recipient).map_err(|error| match error.status().map(u16::from) {
            Some(code) if blames_recipient(code, &error.to_string()) => {
                Undelivered::Rejected(describe(&error))
            }
            _ => refusal(error),
        })?;
        server.command(commands::Data).map_err(refusal)?;
        server.message(&mail.message).map(drop).map_err(refusal)
    }
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        self.connection.iter_mut().for_each(|(connection, _)| connection.abort());
    }
}

/// Servers also wait until `RCPT` to turn down the sender, a missing login or relaying.
fn blames_recipient(code: u16, reply: &str) -> bool {
    let ours = regex!(
        r"(?i)\b5\.(7\.\d+|1\.[78])\b|\bsender\b|\bauthenticat|\brelay(ing)? (access |not )?(denied|permitted|allowed)|unable to relay"
    );
    matches!(code, 550 | 551 | 553 | 556) && !ours.is_match(reply)
}

fn refusal(error: Error) -> Undelivered {
    match error.status().map(u16::from) {
        None | Some(421 | 530) => outage(error),
        Some(_) => Undelivered::Refused(describe(&error)),
    }
}

fn outage(error: Error) -> Undelivered {
    Undelivered::Outage(describe(&error))
}

fn describe(error: &Error) -> String {
    text::inert(&text::field(&error.to_string())).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_this_machine_is_spoken_to_unencrypted_by_default() {
        for (url, port, security) in [
            ("smtps://ada:p%40ss@mail.example.org", 465, Security::Tls),
            ("smtp://ada:pass@mail.example.org", 587, Security::StartTls),
            ("smtp://mail.example.org?tls=none", 25, Security::None),
            ("smtp://[::1]:2525", 2525, Security::None),
            ("smtp://localhost?tls=required", 587, Security::StartTls),
        ] {
            let server = Server::parse(url).unwrap();
            assert_eq!((server.port, server.security), (port, security), "{url}");
        }
    }

    #[test]
    fn a_faulty_url_is_not_quoted() {
        for url in ["ada:secret@example.org", "smtp://ada:secret@example.org?tls=none"] {
            let error = Server::parse(url).err().unwrap();
            assert!(!format!("{error:#}").contains("secret"));
        }
    }

    #[test]
    fn the_operators_faults_are_not_the_recipients() {
        assert!(blames_recipient(550, "5.1.1 User unknown in relay recipient table"));
        assert!(!blames_recipient(550, "5.7.1 Client host rejected"));
        assert!(!blames_recipient(550, "relay not permitted"));
        assert!(!blames_recipient(553, "Sender address rejected: not logged in"));
        assert!(!blames_recipient(450, "Greylisted"));
    }
}
