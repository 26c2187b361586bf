//! A person's login, name and address, as far as one mail gives them.

use serde::{Deserialize, Serialize};

use crate::text;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Person {
    /// A GitHub, Phabricator or Subversion account.
    pub login: Option<String>,
    pub name: Option<String>,
    pub address: Option<String>,
}

impl Person {
    pub fn with_login(login: &str) -> Self {
        Self { login: non_empty_field(login), ..Self::default() }
    }

    pub fn with_name(name: &str) -> Self {
        Self { name: non_empty_field(name), ..Self::default() }
    }

    /// Reads `Name <a@b>`, `a@b (Name)` or a bare name or address, with `@` spelt either way.
    /// Encoded words must be decoded already.
    pub fn parse(mailbox: &str) -> Self {
        let mailbox = text::field(mailbox);
        let angled = mailbox.strip_suffix('>').and_then(|rest| rest.rsplit_once('<'));
        let commented = mailbox.strip_suffix(')').and_then(|rest| rest.split_once(" ("));
        let (name, address) = match (angled, commented) {
            (Some((name, written)), _) => (name, address(written)),
            (_, Some((written, name))) if address(written).is_some() => (name, address(written)),
            _ if address(&mailbox).is_some() => ("", address(&mailbox)),
            _ => (mailbox.as_str(), None),
        };
        let name = name.trim().trim_matches('"').replace("\\\"", "\"");
        Self { login: None, name: non_empty_field(&name), address }
    }

    /// Makes the name safe to show in public. Archives and mailers use the address as the name when
    /// there is none, and the part before its `@` is then used instead.
    pub fn take_address_out_of_name(&mut self) {
        let in_name =
            self.name.as_deref().and_then(|name| address(name.trim_matches(['\'', '<', '>'])));
        // "Ada at Work" is a name.
        if let Some(address) = in_name.filter(|it| it.rfind('.') > it.find('@')) {
            self.name = None;
            self.address.get_or_insert(address);
        }
        let unnamed = self.login.is_none().then(|| self.label().to_owned());
        let masked = self.name.as_deref().map(|name| text::masked(name).into_owned());
        self.name = masked.or(unnamed).filter(|name| !name.is_empty());
    }

    /// The best identifier that is known: the login, else the name, else the address.
    pub fn handle(&self) -> Option<&str> {
        self.login.as_deref().or(self.name.as_deref()).or(self.address.as_deref())
    }

    /// The handle as it may be shown in public: never a whole address.
    pub fn label(&self) -> &str {
        self.handle().and_then(|handle| handle.split('@').next()).unwrap_or_default()
    }
}

fn non_empty_field(value: &str) -> Option<String> {
    Some(text::field(value)).filter(|value| !value.is_empty())
}

fn address(written: &str) -> Option<String> {
    let address = written.trim().replacen(" at ", "@", 1);
    let (local, domain) = address.split_once('@')?;
    (!local.is_empty() && !domain.is_empty() && !address.contains(' ')).then_some(address)
}

#[cfg(test)]
mod tests {
    use super::Person;

    #[test]
    fn mailboxes_in_every_form() {
        let ada = Some("ada@example.org");
        for (mailbox, name, address) in [
            ("Ada Moss <ada@example.org>", Some("Ada Moss"), ada),
            ("\"Moss, Ada\" <ada at example.org>", Some("Moss, Ada"), ada),
            ("ada at example.org (Ada (she) Moss)", Some("Ada (she) Moss"), ada),
            ("ada@example.org", None, ada),
            ("Ada Moss (work)", Some("Ada Moss (work)"), None),
        ] {
            let person = Person::parse(mailbox);
            assert_eq!((person.name.as_deref(), person.address.as_deref()), (name, address));
        }
    }
}
