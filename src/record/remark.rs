//! What a person's words ask of others.

use regex::regex;

use super::bot::Tool;
use super::{Body, Gist, Kind, Record, Remark, quote};
use crate::text;

const MOST_NAMES: usize = 32;
const SEARCHED_BYTES: usize = 64 * 1024;

impl Remark {
    pub(super) fn of(record: &Record, body: &Body) -> Self {
        // The bot that opens a backport asks the original's reviewer about it.
        let is_of_a_backport = record.bot.as_ref().is_some_and(|bot| bot.tool == Tool::Backport);
        if !record.is_talk() && record.kind != Kind::Pr && !is_of_a_backport {
            return Self::default();
        }
        let prose = own_prose(&body.text);
        let mut asks = Vec::from_iter(requests(&prose).flat_map(|(_, logins)| logins));
        asks.truncate(MOST_NAMES);
        let assent =
            regex!(r"(?i-u)^\s*(lgtm|lg|looks good( to me)?)\s*($|[.,!]|with|modulo|thank)");
        let says_little = || prose.split_whitespace().filter(|it| !it.contains('@')).count() <= 8;
        let is_ping = regex!(r"(?i-u)^\s*(gentle |friendly )?ping\b").is_match(&prose);
        let gist = if assent.is_match(&prose) && !prose.contains(" but ") {
            Gist::Assent
        } else if record.kind == Kind::Comment && (is_ping || !asks.is_empty()) && says_little() {
            Gist::Referral
        } else {
            Gist::Other
        };
        Self { asks: asks.into_iter().map(str::to_owned).collect(), gist }
    }
}

/// The line of `text` that asks one of `logins` for something.
pub fn request_of(text: &str, is_them: impl Fn(&str) -> bool) -> Option<String> {
    let prose = own_prose(text);
    let found = requests(&prose).find(|(_, logins)| logins.iter().any(|login| is_them(login)));
    found.map(|(line, _)| line.to_owned())
}

fn own_prose(text: &str) -> String {
    let (own, _) = quote::separate(text::head(text, SEARCHED_BYTES));
    regex!(r"(?s)```.*?(```|\z)|~~~.*?(~~~|\z)|<!--.*?-->|`[^`\n]*@[^`\n]*`")
        .replace_all(&own, "…")
        .into_owned()
}

/// Each line that addresses people, with their logins.
fn requests(prose: &str) -> impl Iterator<Item = (&str, Vec<&str>)> {
    // What follows tells a login from a team, and from a global or a call in IR.
    let mention = regex!(r"(?-u)(?:^|[ ,(])@([A-Za-z0-9][A-Za-z0-9_-]*(?:\.[a-z]+)?)([/(]| =)?");
    let asking = regex!(
        r"(?i-u)\?|\b(cc|ping|pinging|please|ptal|wdyt|thoughts|a look|your (review|opinion|input))\b"
    );
    let thanking = regex!(r"(?i-u)\b(thanks?|thx|done|fixed|addressed|sorry)\b");
    let code = |line: &&str| line.starts_with("    ") || line.starts_with('\t');
    prose.lines().filter(move |line| line.contains('@') && !code(line)).filter_map(move |line| {
        let is_addressed = line.trim_start().starts_with('@') && !thanking.is_match(line);
        let mentions = mention.captures_iter(line).filter(|found| found.get(2).is_none());
        let logins = mentions.filter_map(|found| found.get(1)).filter(|login| {
            let credit = regex!(r"(?i-u)\b(thanks?( you| to)?|by|from),? @$");
            !credit.is_match(
                &line[line.floor_char_boundary(login.start().saturating_sub(16))..login.start()],
            )
        });
        let logins = Vec::from_iter(logins.map(|login| login.as_str()));
        (!logins.is_empty() && (is_addressed || asking.is_match(line))).then_some((line, logins))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_those_who_are_addressed_are_asked() {
        use Gist::*;
        for (text, asks, gist) in [
            ("cc @amoss, @bo-lind", &["amoss", "bo-lind"][..], Referral),
            ("@amoss this fold looks wrong to me when the shift is by zero.", &["amoss"], Other),
            ("Thanks @amoss! @bo could you land it for me? I have no access.", &["bo"], Other),
            ("@amoss thanks, done.", &[], Other),
            ("Reported by @amoss. Is it right?", &[], Other),
            ("> @amoss PTAL\n\nWhy?", &[], Other),
            ("Is `@g` or call @f(i8 0) meant?\n```\n@amoss\n```\n@h = global i8 0", &[], Other),
            ("ping @llvm/reviewers, ada@example.org", &[], Referral),
            ("LGTM, thanks.", &[], Assent),
            ("LGTM, but wait for Bo.", &[], Other),
        ] {
            let record = Record { kind: Kind::Comment, ..Record::default() };
            let remark = Remark::of(&record, &Body { text: text.into(), ..Body::default() });
            assert_eq!(
                (remark.asks, remark.gist),
                (asks.iter().map(|&it| it.into()).collect(), gist),
                "{text}"
            );
        }
    }
}
