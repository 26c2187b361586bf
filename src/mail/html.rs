//! The text of an HTML part.

use mail_parser::decoders::html::html_to_text;

/// mail-parser's own conversion loses link targets and glues blocks together, so it gets only what
/// html2text cannot take.
pub fn text(html: &str) -> String {
    let (tame, rest) = html.split_at(tame_length(html));
    let renderer =
        html2text::config::plain().raw_mode(true).allow_width_overflow().no_link_wrapping();
    let text = renderer.string_from_read(tame.as_bytes(), 1000);
    text.unwrap_or_else(|_| html_to_text(tame)) + &html_to_text(rest)
}

/// How much of `html` has few and shallow enough elements. Laying out deep ones is quadratic.
fn tame_length(html: &str) -> usize {
    const MOST_TAGS: usize = 10_000;
    const MOST_OPEN: usize = 64;
    const NEED_NO_END: [&str; 14] =
        ["br", "col", "dd", "dt", "hr", "img", "li", "link", "meta", "p", "td", "th", "tr", "wbr"];
    let mut open: Vec<&str> = Vec::new();
    for (count, (at, _)) in html.match_indices('<').enumerate() {
        if count == MOST_TAGS || open.len() == MOST_OPEN {
            return at;
        }
        let tag = &html[at + 1..];
        let mut words = tag.trim_start_matches('/').split(|c: char| !c.is_ascii_alphanumeric());
        let name = words.next().unwrap_or_default();
        let is_named = |other: &&str| other.eq_ignore_ascii_case(name);
        if tag.starts_with('/') {
            if let Some(innermost) = open.iter().rposition(is_named) {
                open.remove(innermost);
            }
        } else if !name.is_empty() && !NEED_NO_END.iter().any(is_named) {
            open.push(name);
        }
    }
    html.len()
}

/// The words of the plain version that HTML parts are alternatives to.
pub struct Vocabulary(foldhash::HashSet<String>);

impl Vocabulary {
    pub fn of(text: &str) -> Self {
        let distinct: foldhash::HashSet<&str> = words(text).collect();
        Self(distinct.into_iter().map(str::to_owned).collect())
    }

    /// Whether it has most of the words of `html`. That is far quicker than laying them out.
    pub fn covers(&self, html: &str) -> bool {
        let plain = html_to_text(&html.replace('<', " <"));
        words(&plain).filter(|&word| self.0.contains(word)).count() * 2 >= words(&plain).count()
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}
