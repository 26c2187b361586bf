//! Loads the operator's DKIM key, with which outgoing mail is signed.

use anyhow::{Context, Result, ensure};
use lettre::message::dkim::{
    DkimCanonicalization, DkimCanonicalizationType, DkimConfig, DkimSigningAlgorithm,
    DkimSigningKey,
};
use lettre::message::header::HeaderName;
use regex::regex;

use crate::settings::Settings;

/// The headers that are signed. `Content-Type` cannot be, since lettre writes it after signing.
const SIGNED: [&str; 10] = [
    "From",
    "To",
    "Subject",
    "Date",
    "Message-ID",
    "MIME-Version",
    "Auto-Submitted",
    "List-Id",
    "List-Unsubscribe",
    "List-Unsubscribe-Post",
];

/// Returns None if no key is set. Never log the result: its `Debug` prints the private key.
pub fn load(settings: &Settings, from_domain: &str) -> Result<Option<DkimConfig>> {
    let Some(path) = &settings.dkim_key else { return Ok(None) };
    let selector = settings.dkim_selector.as_deref().context("dkim_key needs a dkim_selector")?;
    let domain = settings.dkim_domain.as_deref().unwrap_or(from_domain);
    ensure!(
        [selector, domain].iter().all(|name| regex!("^[A-Za-z0-9_.-]+$").is_match(name)),
        "dkim_selector and dkim_domain must be names as DNS has them"
    );
    let file = path.display();
    let written = std::fs::read_to_string(path).with_context(|| format!("cannot read {file}"))?;
    let is_pem = written.contains("-----BEGIN");
    let algorithm = if is_pem { DkimSigningAlgorithm::Rsa } else { DkimSigningAlgorithm::Ed25519 };
    let key = DkimSigningKey::new(written.trim(), algorithm).with_context(|| {
        format!(
            "{file} is neither an RSA key in PKCS#1 (`openssl rsa -traditional` converts one) \
             nor an Ed25519 key in base64"
        )
    })?;
    // lettre folds the signature's header after signing, which only the relaxed form survives.
    let relaxed = DkimCanonicalizationType::Relaxed;
    let form = DkimCanonicalization { header: relaxed, body: relaxed };
    let headers = SIGNED.map(HeaderName::new_from_ascii_str).to_vec();
    Ok(Some(DkimConfig::new(selector.to_owned(), domain.to_owned(), key, headers, form)))
}
