//! The secret tokens that links in mail carry in place of passwords.

use anyhow::{Result, anyhow};
use rusqlite::types::{FromSql, FromSqlResult, ToSql, ToSqlOutput, ValueRef};

/// 128 random bits. The type has no `Debug` or `Display`, so a token cannot be logged by accident.
#[derive(Clone, Default, serde::Deserialize)]
#[serde(transparent)]
pub struct Token(String);

impl Token {
    pub(super) fn generate() -> Result<Self> {
        let mut bytes = [0; 16];
        getrandom::fill(&mut bytes).map_err(|error| anyhow!("no random numbers: {error}"))?;
        Ok(Self(format!("{:032x}", u128::from_le_bytes(bytes))))
    }

    /// A link to `path` with this token in the query string, which the server never logs.
    pub fn route(&self, path: &str) -> String {
        let token = String::from_iter(form_urlencoded::byte_serialize(self.0.as_bytes()));
        format!("{path}?token={token}")
    }

    /// Derives an identifier that is constant for one `purpose`, and does not reveal the token.
    pub(super) fn derive(&self, purpose: &str) -> String {
        let key = blake3::hash(self.0.as_bytes());
        blake3::keyed_hash(key.as_bytes(), purpose.as_bytes()).to_hex()[..24].to_owned()
    }
}

impl ToSql for Token {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        self.0.to_sql()
    }
}

impl FromSql for Token {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        String::column_result(value).map(Self)
    }
}
