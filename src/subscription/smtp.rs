//! Delivers mail to the operator's SMTP server.
//!
//! The commands are sent one by one, since lettre's transport does not say which of them failed,
//! and only a reply to `RCPT` can mean that the address is bad.

use std::error::Error as _;
use std::io;
use std::io::ErrorKind::{TimedOut, WouldBlock};
use std::net::IpAddr;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use lettre::Address;
use lettre::transport::smtp::authentication::{Credentials, DEFAULT_MECHANISMS};
use lettre::transport::smtp::client::{SmtpConnection, TlsParameters};
use lettre::transport::smtp::extension::ClientId;
use lettre::transport::smtp::{Error, commands};
use percent_encoding::percent_decode_str;
use regex::regex;

use super::bounce;
use super::outbox::{QueuedMail, Undelivered};
use crate::text;

/// RFC 5321's timeouts for a command, and for the acknowledgement of a mail's text. Giving up on
/// the latter too soon would send the mail twice.
const REPLY_TIMEOUT: Duration = Duration::from_mins(5);
const DATA_TIMEOUT: Duration = Duration::from_mins(10);
/// Nothing depends on the reply to `QUIT`.
const QUIT_TIMEOUT: Duration = Duration::from_secs(2);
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
    sender: Address,
    data_timeout: Duration,
}

/// A connection that is made when it is first needed, and again after any failure.
#[derive(Default)]
pub struct Session {
    connection: Option<SmtpConnection>,
    sent: usize,
}

impl Server {
    /// Parses the setting `smtp_url`. No error quotes the URL, which may hold a password.
    pub fn new(url: &str, sender: Address) -> Result<Self> {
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
        let port = port.context("smtp_url has no valid port")?;
        Ok(Self { host, port, security, login, sender, data_timeout: DATA_TIMEOUT })
    }

    pub fn deliver(&self, mail: &QueuedMail, session: &mut Session) -> Result<(), Undelivered> {
        if session.sent == MAILS_PER_CONNECTION {
            *session = Session::default();
        }
        let connection = match &mut session.connection {
            Some(open) => open,
            none => none.insert(self.connect().map_err(outage)?),
        };
        session.sent += 1;
        self.transact(connection, mail).inspect_err(|_| *session = Session::default())
    }

    fn connect(&self) -> Result<SmtpConnection, Error> {
        let hello = ClientId::Domain(self.sender.domain().to_owned());
        let tls = || TlsParameters::new(self.host.clone());
        let wrapper = (self.security == Security::Tls).then(tls).transpose()?;
        let address = (&*self.host, self.port);
        let mut connection =
            SmtpConnection::connect(address, Some(REPLY_TIMEOUT), &hello, wrapper.as_ref(), None)?;
        if self.security == Security::StartTls {
            connection.starttls(&tls()?, &hello)?;
        }
        if let Some(login) = &self.login {
            connection.auth(DEFAULT_MECHANISMS, login)?;
        }
        Ok(connection)
    }

    fn transact(&self, server: &mut SmtpConnection, mail: &QueuedMail) -> Result<(), Undelivered> {
        set_timeout(server, REPLY_TIMEOUT)?;
        let sender = commands::Mail::new(Some(self.sender.clone()), Vec::new());
        server.command(sender).map_err(outage)?;
        let recipient = commands::Rcpt::new(mail.recipient.0.clone(), Vec::new());
        server.command(recipient).map_err(|error| {
            let reply = error.status().zip(error.source());
            let is_unknown = reply.is_some_and(|(code, text)| {
                bounce::is_unknown_address(code.into(), &text.to_string())
            });
            if is_unknown { Undelivered::UnknownAddress(describe(&error)) } else { refusal(error) }
        })?;
        server.command(commands::Data).map_err(refusal)?;
        set_timeout(server, self.data_timeout)?;
        server.message(&mail.message).map(drop).map_err(|error| match error.status() {
            // This is not treated as an outage, since the server may be failing on this mail alone.
            None => Undelivered::Deferred(format!("no receipt came: {}", describe(&error))),
            Some(_) => refusal(error),
        })
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if let Some(connection) = &mut self.connection
            && set_timeout(connection, QUIT_TIMEOUT).is_ok()
        {
            connection.abort();
        }
    }
}

fn set_timeout(server: &mut SmtpConnection, timeout: Duration) -> Result<(), Undelivered> {
    server.set_timeout(Some(timeout)).map_err(|error| Undelivered::Outage(error.to_string()))
}

fn refusal(error: Error) -> Undelivered {
    match error.status().map(u16::from) {
        // 421 closes the connection, and 530 asks for a login. Both affect every mail.
        None | Some(421 | 530) => outage(error),
        Some(500..) => Undelivered::Rejected(describe(&error)),
        Some(_) => Undelivered::Deferred(describe(&error)),
    }
}

fn outage(error: Error) -> Undelivered {
    Undelivered::Outage(describe(&error))
}

fn describe(error: &Error) -> String {
    // On Unix a socket's time-out is `WouldBlock`, which reads "os error 11".
    let mut causes = std::iter::successors(error.source(), |&cause| cause.source());
    let is_timeout = |cause: &io::Error| matches!(cause.kind(), WouldBlock | TimedOut);
    if causes.any(|cause| cause.downcast_ref().is_some_and(is_timeout)) {
        return "the server timed out".to_owned();
    }
    text::inert(&text::field(&error.to_string())).into_owned()
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Write};
    use std::net::TcpListener;

    use super::*;

    fn server(url: &str) -> Result<Server> {
        Server::new(url, "digests@example.org".parse().unwrap())
    }

    #[test]
    fn only_this_machine_is_spoken_to_unencrypted_by_default() {
        for (url, port, security) in [
            ("smtps://ada:p%40ss@mail.example.org", 465, Security::Tls),
            ("smtp://ada:pass@mail.example.org", 587, Security::StartTls),
            ("smtp://mail.example.org?tls=none", 25, Security::None),
            ("smtp://localhost", 25, Security::None),
            ("smtp://localhost:25?tls=required", 25, Security::StartTls),
            ("smtp://[::1]:2525", 2525, Security::None),
            ("smtp://localhost?tls=required", 587, Security::StartTls),
        ] {
            let server = server(url).unwrap();
            assert_eq!((server.port, server.security), (port, security), "{url}");
        }
    }

    #[test]
    fn a_faulty_url_is_not_quoted() {
        for url in ["ada:secret@example.org", "smtp://ada:secret@example.org?tls=none"] {
            let error = server(url).err().unwrap();
            assert!(!format!("{error:#}").contains("secret"));
        }
    }

    #[test]
    fn a_missing_acknowledgement_times_out_and_is_not_an_outage() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let default = server(&format!("smtp://{}", listener.local_addr().unwrap())).unwrap();
        assert_eq!(default.data_timeout, Duration::from_secs(600));
        std::thread::spawn(move || {
            let (mut client, _) = listener.accept().unwrap();
            client.write_all(b"220 ready\r\n250 hello\r\n250 ok\r\n250 ok\r\n354 go\r\n").unwrap();
            BufReader::new(client).lines().map_while(Result::ok).find(|line| line == "QUIT");
        });
        let mail = QueuedMail {
            refused: None,
            id: 1,
            recipient: "ada@example.org".parse().unwrap(),
            queued: jiff::Timestamp::UNIX_EPOCH,
            message: b"Subject: Hello".to_vec(),
        };
        let impatient = Server { data_timeout: Duration::from_millis(20), ..default };
        let result = impatient.deliver(&mail, &mut Session::default());
        assert!(matches!(result, Err(Undelivered::Deferred(why)) if why.starts_with("no receipt")));
    }
}
