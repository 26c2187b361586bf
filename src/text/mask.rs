//! Hides the domains of people's mail addresses, and leaves alone the code and URLs that look like
//! addresses, such as `foo@GOTPCREL.lo` or `icon@2x.png`.

use std::borrow::Cow;

use regex::{Captures, regex};

/// How much text before and after an address is looked at.
const CONTEXT_BYTES: usize = 500;

/// The top-level domains of private networks and examples, which IANA's list lacks.
const PRIVATE_DOMAINS: &str =
    "corp example home internal invalid lan local localdomain localhost onion test";
/// No field, method or file name ends in these.
const UNAMBIGUOUS_DOMAINS: [&str; 5] = ["com", "org", "net", "edu", "gov"];
/// On these hosts `git@` is an SSH login. On others it is a common address for commits.
const GIT_HOSTS: [&str; 4] = ["github.com", "gitlab.com", "bitbucket.org", "codeberg.org"];

/// `ada@example.org` becomes `ada@…`, and so does pipermail's `<ada at example.org>`.
pub fn masked(text: &str) -> Cow<'_, str> {
    mask(text, false)
}

/// Like [`masked`], for text that is all code, such as a diff.
pub fn masked_code(code: &str) -> Cow<'_, str> {
    mask(code, true)
}

fn mask(text: &str, is_all_code: bool) -> Cow<'_, str> {
    let (mut is_in_backticks, mut counted) = (false, 0);
    let plain = regex!(r"([A-Za-z0-9._+-]*[A-Za-z0-9_])@((?:[A-Za-z0-9-]+\.)+[A-Za-z]{2,})");
    // Only the surrounding text tells pipermail's form from "look at llvm.org".
    let archived = regex!(
        r"(?x) (<|mailto:|From:\x20|To:\x20|Cc:\x20) ([A-Za-z0-9._+-]+) \x20at\x20 (?:[A-Za-z0-9-]+\.)+[A-Za-z]{2,}
        | ([A-Za-z0-9]) \x20at\x20 (?:[A-Za-z0-9-]+\.)+[A-Za-z]{2,} (>|\x20wrote:)"
    );
    let cut = |found: &Captures<'_>| {
        let (address, user, host) = (found.get_match(), &found[1], &found[2]);
        let (before, after) = (&text[..address.start()], &text[address.end()..]);
        let passed = &before[std::mem::replace(&mut counted, address.start())..];
        is_in_backticks ^= passed.matches('`').count() % 2 == 1;
        match domain(before, user, host, after, is_all_code || is_in_backticks) {
            Some(domain) => format!("{user}@…{}", &host[domain.len()..]),
            None => address.as_str().to_owned(),
        }
    };
    let text = if text.contains('@') { plain.replace_all(text, cut) } else { text.into() };
    match text.contains(" at ").then(|| archived.replace_all(&text, "$1$2$3@…$4")) {
        Some(Cow::Owned(masked)) => masked.into(),
        _ => text,
    }
}

/// Returns the part of `host` to hide, or `None` if `user@host` is not an address here.
fn domain<'a>(
    before: &str,
    user: &str,
    host: &'a str,
    after: &str,
    is_code: bool,
) -> Option<&'a str> {
    let is_remote = user == "git" && GIT_HOSTS.contains(&host)
        || regex!(r"^:[A-Za-z0-9_.~-]*(/|\.git)").is_match(super::head(after, CONTEXT_BYTES));
    if is_remote || ends_in_url(before) {
        return None;
    }
    // The next sentence may follow without a space.
    let mut ends = host.rmatch_indices('.').map(|(at, _)| &host[..at]);
    let is_sure =
        |name: &&str| top_level(name).is_some_and(|top| UNAMBIGUOUS_DOMAINS.contains(&&*top));
    let goes_on_as_code = regex!(r"^([0-9_(\[]|:[0-9])").is_match(after);
    let is_matrix_product = user.len() == 1 && host.find('.') == Some(1);
    let is_listed = top_level(host).is_some_and(|top| {
        let exists = tld::exist(&top) || PRIVATE_DOMAINS.split(' ').any(|private| private == top);
        exists && (!is_code || is_address_in_code(before, &top))
    });
    // A disassembler also writes `<name@SECTION.part>`.
    let is_mailbox = (before.ends_with("mailto:")
        || before.ends_with('<') && after.starts_with('>'))
        && !host.contains(char::is_uppercase);
    if is_sure(&host) || is_mailbox || is_listed && !goes_on_as_code && !is_matrix_product {
        return Some(host);
    }
    ends.find(is_sure)
}

/// In code, `lhs@rhs.data` multiplies matrices. So it counts as an address only in a string, in a
/// comment or after a label, or if it is no operand and has a common top-level domain.
fn is_address_in_code(before: &str, top_level: &str) -> bool {
    let line = super::tail(before, CONTEXT_BYTES).rsplit('\n').next().unwrap_or_default();
    let is_in_words = regex!(r#"["'<]$|^[ +-]?\s*(\*|;|[A-Z][\w-]*:)|//|# "#).is_match(line);
    let is_operand = regex!(r"(=|\w\(|\breturn|\S [-+*/])\s*$").is_match(line);
    let is_common = top_level.len() == 2 || ["info", "dev", "xyz", "biz"].contains(&top_level);
    is_in_words || is_common && !is_operand
}

fn top_level(host: &str) -> Option<String> {
    Some(host.rsplit_once('.')?.1.to_ascii_lowercase())
}

/// An archive's URL holds a `Message-ID` or a list's address, and breaks without it.
fn ends_in_url(text: &str) -> bool {
    let end = super::tail(text, CONTEXT_BYTES);
    let word = end.rsplit(|c: char| c.is_whitespace() || "<>()[]\"'`,|".contains(c)).next();
    word.is_some_and(|word| regex!(r"://|^([a-z0-9-]+\.)+[a-z]{2,}/").is_match(word))
}

#[cfg(test)]
mod tests {
    use super::masked;

    #[test]
    fn addresses_are_masked() {
        for (text, expected) in [
            ("A <ada@example.org>, B <bo at example.org>", "A <ada@…>, B <bo@…>"),
            ("Ask ada.moss+llvm@cs.example.ac.uk.", "Ask ada.moss+llvm@…."),
            ("ADA@EXAMPLE.ORG, Bo@Moss.Example", "ADA@…, Bo@…"),
            ("ada@example.org(Ada Moss)", "ada@…(Ada Moss)"),
            ("Mail ada@example.org.Thanks", "Mail ada@….Thanks"),
            ("_ada@example.org_", "_ada@…_"),
            ("ada@example.org: done", "ada@…: done"),
            ("ada@example.org/bo@example.org", "ada@…/bo@…"),
            ("Ada <\n> ada at example.org> wrote:", "Ada <\n> ada@…> wrote:"),
            ("On Monday, ada at example.org wrote:", "On Monday, ada@… wrote:"),
            ("git@example.org", "git@…"),
            ("Ada <ada@laptop.office>", "Ada <ada@…>"),
            ("[ada@example.org](mailto:ada@example.org)", "[ada@…](mailto:ada@…)"),
            ("[a](https://example.org),ada@example.org", "[a](https://example.org),ada@…"),
            ("+// Author: ada@example.org", "+// Author: ada@…"),
        ] {
            assert_eq!(masked(text), expected);
        }
    }

    #[test]
    fn code_and_urls_are_left_alone() {
        for text in [
            "+@llvm.used = call @llvm.abs(foo@PLT) ; checkout@v4.2.2, look at llvm.org",
            "git clone git@github.com:example/kettle.git; ssh -T git@github.com",
            "scp a.ll ci@build.example.org:/tmp",
            "movq foo@GOTPCREL.lo(%rip), %rax; s_add_u32 s4, s4, foo@rel32.lo",
            ".symver boil, boil@KETTLE.PRIVATE; callq <boil@KETTLE.PRIVATE>",
            "a@b.transpose() + lhs@rhs.to(device) + q@k.data + lhs@rhs.data_ptr",
            "icon@2x.png, spin@cog.cc:41",
            "https://lore.example.org/all/20260303.1-ada@example.org/T/#u",
            "lore.example.org/all/20260303.1-ada@example.org/",
            "ssh://git@example.org/kettle.git",
        ] {
            assert_eq!(masked(text), text);
        }
    }
}
